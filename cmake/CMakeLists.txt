# For FetchContent, with SOURCE_SUBDIR cmake: builds truedep for the host with its own Makefile,
# while the project is configured, and loads the package from there.
cmake_minimum_required(VERSION 3.21)

if(TARGET Truedep::truedep OR NOT CMAKE_HOST_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

find_program(TRUEDEP_MAKE NAMES gmake make REQUIRED NO_CMAKE_FIND_ROOT_PATH)
mark_as_advanced(TRUEDEP_MAKE)
cmake_host_system_information(RESULT jobs QUERY NUMBER_OF_LOGICAL_CORES)

# make cannot take a space in a name, and a relative path leaves out what the two trees share.
file(REAL_PATH "${CMAKE_CURRENT_SOURCE_DIR}/.." source)
file(REAL_PATH "${CMAKE_CURRENT_BINARY_DIR}" binary)
file(RELATIVE_PATH build "${source}" "${binary}/host")
if(build MATCHES "[][ :;#$%*?=()'\"\\&|<>]")
  message(FATAL_ERROR "make cannot build truedep in ${build}; choose a plainer path, or install truedep.")
endif()

# The compiler and flags in the environment are the project's, perhaps for another machine.
set(inherited AR CC CFLAGS CPPFLAGS LDFLAGS MAKEFLAGS)
list(TRANSFORM inherited PREPEND --unset=)
execute_process(
  COMMAND "${CMAKE_COMMAND}" -E env ${inherited} "${TRUEDEP_MAKE}" -s -j${jobs} "BUILD=${build}" cmake-package
  WORKING_DIRECTORY "${source}"
  COMMAND_ERROR_IS_FATAL ANY)
include("${binary}/host/lib/cmake/Truedep/TruedepConfig.cmake")
