# Generator expressions for what CMake makes of a name that may be a target's, since the target may
# not exist yet. They follow cmLocalGenerator::GetRealDependency and cmCustomCommandGenerator.

# For a relative name in DEPENDS: its file, if it has one, and whether that file is a target's.
function(_truedep_dependency file_result is_target_result name)
  set(file "${name}")
  set(has_file 0)
  if(name MATCHES "(^|/)([-A-Za-z0-9_.:+]+)$")
    set(target "${CMAKE_MATCH_2}")
    set(exists "$<TARGET_EXISTS:${target}>")
    set(type "$<${exists}:$<TARGET_PROPERTY:${target},TYPE>>")
    set(has_file "$<BOOL:$<FILTER:${type},INCLUDE,^(EXECUTABLE|STATIC|SHARED|MODULE|UNKNOWN)>>")
    set(file "$<${has_file}:$<TARGET_FILE:${target}>>$<$<NOT:${exists}>:${name}>")
  endif()
  set(${file_result} "${file}" PARENT_SCOPE)
  set(${is_target_result} "${has_file}" PARENT_SCOPE)
endfunction()

# For the first word of a COMMAND, which under Makefiles is no longer first: the words that replace
# it if it names an executable, and an option that makes the rule depend on that target.
function(_truedep_program program_result option_result word)
  set(${program_result} "" PARENT_SCOPE)
  set(${option_result} "--tag=_" PARENT_SCOPE)
  set(valid "[-A-Za-z0-9_.:+]+")
  if(word MATCHES "^;*(${valid})(;|$)")
    set(target "${CMAKE_MATCH_1}")
    set(exists "$<TARGET_EXISTS:${target}>")
  elseif(word MATCHES "\\$<" AND NOT word MATCHES "^(/|\\$<TARGET_FILE)")
    # The head of a list is the element that starts with a mark, `$<0:>`, which then evaluates away.
    string(REGEX REPLACE "\\$<(COMMAND|OUTPUT)_CONFIG:" "$<1:" word "${word}")
    set(target "$<GENEX_EVAL:$<FILTER:$<1:$><0:$<ANGLE-R>$<1:${word}>,INCLUDE,^[$]<0:.${valid}$>>")
    set(exists "$<BOOL:$<$<BOOL:${target}>:$<TARGET_EXISTS:${target}>>>")
  else()
    return()
  endif()

  set(program "$<TARGET_FILE:${target}>")
  set(tag "${program}")
  if(CMAKE_CROSSCOMPILING)
    set(imported "$<BOOL:$<TARGET_PROPERTY:${target},IMPORTED>>")
    set(emulator "$<GENEX_EVAL:$<TARGET_PROPERTY:${target},CROSSCOMPILING_EMULATOR>>")
    set(program "$<IF:${imported},${program},$<$<BOOL:${emulator}>:${emulator}$<SEMICOLON>${program}>>")
    string(APPEND tag "${program}")
  endif()
  set(is_program "$<STREQUAL:$<${exists}:$<TARGET_PROPERTY:${target},TYPE>>,EXECUTABLE>")
  set(${program_result} "$<${is_program}:${program}>" PARENT_SCOPE)
  set(${option_result} "--tag=_$<${is_program}:$<MAKE_C_IDENTIFIER:${tag}>>" PARENT_SCOPE)
endfunction()
