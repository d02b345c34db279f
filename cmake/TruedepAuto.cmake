# Gives every custom command of a project true dependencies, with no edits:
#
#   cmake -DCMAKE_PROJECT_TOP_LEVEL_INCLUDES=<prefix>/lib/cmake/Truedep/TruedepAuto.cmake ...

cmake_policy(PUSH)
cmake_policy(VERSION 3.19)

include("${CMAKE_CURRENT_LIST_DIR}/TruedepConfig.cmake")
get_property(_truedep_active GLOBAL PROPERTY TRUEDEP_AUTO)
if(NOT TARGET Truedep::truedep)
  message(WARNING "Custom commands are not traced: ${Truedep_NOT_FOUND_MESSAGE}")
elseif(NOT _truedep_active)
  set_property(GLOBAL PROPERTY TRUEDEP_AUTO TRUE)
  if(NOT CMAKE_GENERATOR MATCHES "^(Ninja|Unix Makefiles)")
    message(WARNING "Custom commands are not traced: truedep needs Ninja or Unix Makefiles.")
  endif()

  # Under Makefiles, CMake deletes each output whose command line has changed, even a checked-in
  # one. A command that truedep newly wraps runs again anyway.
  get_target_property(_truedep_program Truedep::truedep IMPORTED_LOCATION)
  if(NOT "$CACHE{_TRUEDEP_WRAPPED_BY}" STREQUAL "${_truedep_program}")
    file(REMOVE "${CMAKE_BINARY_DIR}/CMakeFiles/CMakeRuleHashes.txt")
    set(_TRUEDEP_WRAPPED_BY "${_truedep_program}" CACHE INTERNAL "")
  endif()
  unset(_truedep_program)

  # Redefining a command leaves the old one under its name with one more underscore. Two steps put
  # CMake's own at __add_custom_command, where a project's override, earlier or later, cannot
  # displace it: such an override calls _add_custom_command, and so comes through here.
  if(NOT COMMAND _add_custom_command)
    _truedep_define(add_custom_command)
  endif()
  _truedep_define(_add_custom_command)
  cmake_language(DEFER DIRECTORY "${CMAKE_BINARY_DIR}" CALL _truedep_print_summary)
endif()
unset(_truedep_active)

cmake_policy(POP)
