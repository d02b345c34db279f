# Runs `truedep check` before each build.

function(_truedep_has_check result)
  if((DEFINED TRUEDEP_CHECK AND NOT TRUEDEP_CHECK) OR (CMAKE_SUPPRESS_REGENERATION AND CMAKE_GENERATOR MATCHES "^Ninja"))
    set(${result} FALSE PARENT_SCOPE)
  else()
    set(${result} TRUE PARENT_SCOPE)
  endif()
endfunction()

# ninja brings its manifest up to date first, and then examines every file again. The check is a step
# that the manifest depends on. It writes neither output, so it always runs and regenerates nothing.
function(_truedep_add_ninja_check)
  get_property(has_check GLOBAL PROPERTY TRUEDEP_HAS_CHECK)
  if(NOT has_check OR NOT CMAKE_GENERATOR MATCHES "^Ninja" OR TARGET truedep_check)
    return()
  endif()
  set(output "${CMAKE_BINARY_DIR}/CMakeFiles/truedep/check")
  # CMake ignores a CMAKE_CONFIGURE_DEPENDS that does not exist.
  if(NOT EXISTS "${output}")
    file(WRITE "${output}" "")
  endif()
  set(caller_policies "")
  set(code [[OUTPUT "${output}" "${output}.always" COMMAND Truedep::truedep check .
             COMMENT "Checking generator inputs" VERBATIM]])
  _truedep_forward()
  add_custom_target(truedep_check DEPENDS "${output}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${output}")
endfunction()

# Under Makefiles, returns the file that this directory's triggers depend on; see src/driver/cmake_check.h.
function(_truedep_add_signal result)
  _truedep_has_check(has_check)
  set(signal "")
  if(has_check)
    set(signal "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/truedep/check")
    get_property(is_added DIRECTORY PROPERTY TRUEDEP_HAS_SIGNAL)
    if(NOT is_added)
      set_property(DIRECTORY PROPERTY TRUEDEP_HAS_SIGNAL TRUE)
      set(code [[OUTPUT "${signal}" COMMAND Truedep::truedep cmake --signal "${signal}" "${CMAKE_BINARY_DIR}"
                 DEPENDS "${CMAKE_BINARY_DIR}/cmake_force" COMMENT "" VERBATIM]])
      _truedep_forward()
    endif()
  endif()
  set(${result} "${signal}" PARENT_SCOPE)
endfunction()

# The check cannot invalidate a step whose depfile is from before the stamp files. So in a build directory
# that has been configured without them, every step gets one new dependency, and starts once.
function(_truedep_get_upgrade_file result)
  set(path "${CMAKE_BINARY_DIR}/CMakeFiles/truedep/upgraded")
  if(NOT DEFINED CACHE{_TRUEDEP_HAS_STAMPS})
    set(_TRUEDEP_HAS_STAMPS TRUE CACHE INTERNAL "")
    if(EXISTS "${CMAKE_BINARY_DIR}/CMakeCache.txt")
      file(WRITE "${path}" "")
    endif()
  endif()
  if(NOT EXISTS "${path}")
    set(path "")
  endif()
  set(${result} "${path}" PARENT_SCOPE)
endfunction()
