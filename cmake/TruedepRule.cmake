# What is known of each wrapped rule, and the file that tells it to `truedep cmake`.
#
# A later call can append to a rule, mark it SYMBOLIC or generate one of its DEPENDS. So the data
# is kept as properties of Truedep::truedep, which generator expressions read once all is known.
# These functions work on the rule named by the caller's variable `rule`.
#
# Reading an unset property unsets the variable, which would uncover a cache entry of that name.

function(_truedep_set field value)
  set_property(TARGET Truedep::truedep PROPERTY ${rule}_${field} "${value}")
endfunction()

function(_truedep_append field text)
  set_property(TARGET Truedep::truedep APPEND_STRING PROPERTY ${rule}_${field} "${text}")
endfunction()

function(_truedep_get result field)
  get_property(_truedep_value TARGET Truedep::truedep PROPERTY ${rule}_${field})
  set(${result} "${_truedep_value}" PARENT_SCOPE)
endfunction()

# Adds lines to the rule's file, in the format of src/driver/cmake_rule.h.
function(_truedep_describe text)
  string(REGEX REPLACE "\\$<(COMMAND|OUTPUT)_CONFIG:" "$<1:" text "${text}")
  _truedep_append(TEXT "${text}")
  if(text MATCHES "\\$<" AND NOT ARGN STREQUAL "SAME_IN_ALL_CONFIGS")
    _truedep_append(VARIES ",1")
  endif()
endfunction()

function(_truedep_absolute result names base)
  set(paths "")
  foreach(name IN LISTS names)
    if(NOT name MATCHES "^(\\$<|$)")
      cmake_path(ABSOLUTE_PATH name BASE_DIRECTORY "${base}" NORMALIZE)
    endif()
    list(APPEND paths "${name}")
  endforeach()
  set(${result} "${paths}" PARENT_SCOPE)
endfunction()

function(_truedep_note_products names)
  _truedep_absolute(paths "${names}" "${CMAKE_CURRENT_BINARY_DIR}")
  foreach(path IN LISTS paths)
    set_property(GLOBAL PROPERTY "TRUEDEP_GENERATED ${path}" TRUE)
  endforeach()
endfunction()

# The wrapped rule of this directory that makes the first of `names`, or nothing.
function(_truedep_find_rule result names)
  _truedep_absolute(paths "${names};" "${CMAKE_CURRENT_BINARY_DIR}")
  list(GET paths 0 path)
  get_property(_truedep_value DIRECTORY PROPERTY "TRUEDEP_RULE ${path}")
  set(${result} "${_truedep_value}" PARENT_SCOPE)
endfunction()

# What a rule once read may be a cycle after it gains a product or swaps its order with another, and
# the build would then never get far enough to trace it again. So its files are named after its
# position in the graph, and a new position starts with no depfile.
function(_truedep_name_rule_file result stem)
  string(REGEX REPLACE "[][\\^$.*+?()|]" "\\\\\\0" tree "${CMAKE_BINARY_DIR}")
  set(generated "${values_DEPENDS}")
  list(FILTER generated INCLUDE REGEX "^([^/]|${tree}/)")
  string(SHA1 position "${outputs};${byproducts};${generated}")
  string(SUBSTRING ${position} 0 8 position)
  set(${result} "${stem}-${position}" PARENT_SCOPE)
  if(EXISTS "${stem}-${position}")
    return()
  endif()

  string(REGEX REPLACE "[][*?]" "[\\0]" pattern "${stem}")
  file(GLOB old_files "${pattern}-*")
  list(FILTER old_files EXCLUDE REGEX "-${position}[^/]*$")
  if(old_files)
    file(REMOVE ${old_files})
    # From 3.29 ninja keeps the depfile in its log, and believes that until the output changes.
    if(CMAKE_GENERATOR MATCHES "^Ninja" AND CMAKE_VERSION VERSION_GREATER_EQUAL 3.29)
      file(TOUCH_NOCREATE "${output}")
    endif()
  endif()
endfunction()

# Starts a rule from the arguments that _truedep_parse() sorted.
function(_truedep_start_rule result)
  _truedep_absolute(outputs "${values_OUTPUT}" "${CMAKE_CURRENT_BINARY_DIR}")
  _truedep_absolute(byproducts "${values_BYPRODUCTS}" "${CMAKE_CURRENT_BINARY_DIR}")
  list(GET outputs 0 output)
  string(SHA1 hash "${CMAKE_CURRENT_BINARY_DIR};${output}")
  string(SUBSTRING ${hash} 0 16 hash)
  set(rule TRUEDEP_${hash})
  set(${result} ${rule} PARENT_SCOPE)
  foreach(product IN LISTS outputs byproducts)
    set_property(DIRECTORY PROPERTY "TRUEDEP_RULE ${product}" ${rule})
  endforeach()

  # CMake ignores an exact repeat of a rule, so a repeat must start from the same state.
  _truedep_get(path PATH)
  if(path STREQUAL "")
    _truedep_name_rule_file(path "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/truedep/${hash}")
    # A rule that is the same in all configurations must keep one command line, or it would run
    # again at each change of configuration.
    if(CMAKE_GENERATOR STREQUAL "Ninja Multi-Config")
      string(APPEND path "$<$<GENEX_EVAL:$<TARGET_PROPERTY:Truedep::truedep,${rule}_VARIES>$<ANGLE-R>>:-$<CONFIG>>")
    endif()
    file(GENERATE OUTPUT "${path}" CONTENT "$<GENEX_EVAL:$<TARGET_PROPERTY:Truedep::truedep,${rule}_TEXT>>")
  endif()
  set_target_properties(Truedep::truedep PROPERTIES
    ${rule}_PATH "${path}" ${rule}_TEXT "" ${rule}_VARIES "$<OR:0" ${rule}_LINES 0 ${rule}_RECURSION ""
    ${rule}_VERBATIM ${has_VERBATIM} ${rule}_EXPANDS_LISTS ${has_COMMAND_EXPAND_LISTS}
    ${rule}_OUTPUTS "${outputs}" ${rule}_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  _truedep_describe("top_source_dir ${CMAKE_SOURCE_DIR}
top_binary_dir ${CMAKE_BINARY_DIR}
source_dir ${CMAKE_CURRENT_SOURCE_DIR}
binary_dir ${CMAKE_CURRENT_BINARY_DIR}
working_directory ${values_WORKING_DIRECTORY}
outputs ${values_OUTPUT}
byproducts ${values_BYPRODUCTS}
")
  if(has_DEPFILE)
    _truedep_describe("own_depfile ${values_DEPFILE}\n")
    if(CMAKE_GENERATOR MATCHES "^Ninja" AND NOT "CMP0116=NEW" IN_LIST caller_policies)
      _truedep_describe("depfile_base ${CMAKE_BINARY_DIR}\n")
    endif()
  endif()
  _truedep_has_check(has_check)
  if(has_check)
    _truedep_describe("check \n")
    set_property(GLOBAL PROPERTY TRUEDEP_HAS_CHECK TRUE)
  endif()
  _truedep_finish_later()
endfunction()

# Describes the dependencies in the list `variable`. Source files that are to be dropped leave that
# list, and an expression replaces them: it gives those that turn out to be generated.
function(_truedep_declare kind variable)
  set(names "${${variable}}")
  if(TRUEDEP_DROP_SOURCE_DEPENDS AND kind STREQUAL "depends" AND NOT names STREQUAL "")
    _truedep_append(DECLARED "${names};")
    _truedep_set(SOURCE_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
    _truedep_finish_later()
    set(${variable} "$<TARGET_PROPERTY:Truedep::truedep,${rule}_KEPT>" PARENT_SCOPE)
  else()
    _truedep_describe_dependencies(${kind} "${names}")
  endif()
endfunction()

function(_truedep_describe_dependencies kind names)
  set(paths "${names}")
  list(FILTER paths INCLUDE REGEX "^/")
  list(FILTER names EXCLUDE REGEX "^(/|$)")
  _truedep_describe("${kind} ${paths}\n")
  foreach(name IN LISTS names)
    _truedep_dependency(file has_file "${name}")
    _truedep_describe("${kind} ${file}\n" SAME_IN_ALL_CONFIGS)
    _truedep_append(VARIES ",${has_file}")
  endforeach()
endfunction()

function(_truedep_finish_later)
  get_property(pending GLOBAL PROPERTY TRUEDEP_PENDING SET)
  set_property(GLOBAL APPEND PROPERTY TRUEDEP_PENDING ${rule})
  if(NOT pending)
    cmake_language(DEFER DIRECTORY "${CMAKE_BINARY_DIR}" CALL _truedep_finish)
  endif()
endfunction()

# Whether a dependency of the rule in `directory` is a file that nothing in the build makes.
function(_truedep_is_source result name)
  set(${result} FALSE PARENT_SCOPE)
  cmake_path(ABSOLUTE_PATH name BASE_DIRECTORY "${source_directory}" NORMALIZE OUTPUT_VARIABLE path)
  cmake_path(ABSOLUTE_PATH name BASE_DIRECTORY "${directory}" NORMALIZE OUTPUT_VARIABLE built)
  cmake_path(GET name FILENAME last)
  if(NOT EXISTS "${path}" OR IS_DIRECTORY "${path}" OR TARGET "${last}")
    return()
  endif()
  cmake_path(IS_PREFIX CMAKE_BINARY_DIR "${path}" in_build_tree)
  cmake_path(IS_PREFIX CMAKE_BINARY_DIR "${CMAKE_SOURCE_DIR}" in_source_build)
  get_property(generated GLOBAL PROPERTY "TRUEDEP_GENERATED ${path}" SET)
  get_property(generated_beside GLOBAL PROPERTY "TRUEDEP_GENERATED ${built}" SET)
  get_source_file_property(marked "${path}" DIRECTORY "${directory}" GENERATED)
  if(NOT (generated OR generated_beside OR marked) AND (in_source_build OR NOT in_build_tree))
    set(${result} TRUE PARENT_SCOPE)
  endif()
endfunction()

# Runs at the end of the top directory.
function(_truedep_finish)
  get_property(rules GLOBAL PROPERTY TRUEDEP_PENDING)
  set_property(GLOBAL PROPERTY TRUEDEP_PENDING)
  list(REMOVE_DUPLICATES rules)
  _truedep_add_ninja_check()
  set(last_directory "")
  foreach(rule IN LISTS rules)
    _truedep_get(directory DIRECTORY)
    _truedep_get(source_directory SOURCE_DIRECTORY)
    _truedep_get(outputs OUTPUTS)
    _truedep_get(kept DECLARED)
    set(symbolic FALSE)
    foreach(output IN LISTS outputs)
      get_source_file_property(symbolic "${output}" DIRECTORY "${directory}" SYMBOLIC)
      if(symbolic)
        _truedep_describe("symbolic \n")
        break()
      endif()
    endforeach()
    if(symbolic)
      set_property(GLOBAL APPEND PROPERTY TRUEDEP_UNTRACED ${rule})
    else()
      set_property(GLOBAL APPEND PROPERTY TRUEDEP_TRACED ${rule})
    endif()
    if(kept STREQUAL "")
      continue()
    endif()

    # The rules of one directory tend to share one long glob, so each name is judged once there.
    if(NOT directory STREQUAL last_directory)
      set(last_directory "${directory}")
      set(sources "")
    endif()
    if(NOT symbolic)
      list(REMOVE_ITEM kept "" ${sources})
      foreach(name IN LISTS kept)
        _truedep_is_source(is_source "${name}")
        if(is_source)
          list(APPEND sources "${name}")
        endif()
      endforeach()
      list(REMOVE_ITEM kept "" ${sources})
    endif()
    _truedep_set(KEPT "${kept}")
    _truedep_describe_dependencies(depends "${kept}")
  endforeach()
endfunction()

function(_truedep_print_summary)
  _truedep_finish()
  get_property(traced GLOBAL PROPERTY TRUEDEP_TRACED)
  get_property(untraced GLOBAL PROPERTY TRUEDEP_UNTRACED)
  list(REMOVE_DUPLICATES traced)
  list(LENGTH traced traced_count)
  list(LENGTH untraced untraced_count)
  message(STATUS "truedep: custom commands: ${traced_count} traced, ${untraced_count} left alone")
endfunction()
