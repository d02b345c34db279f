cmake_minimum_required(VERSION 3.21)
project(tablegen_before NONE)

find_program(TBLGEN NAMES llvm-tblgen llvm-tblgen-14 REQUIRED)
set(td "${CMAKE_CURRENT_SOURCE_DIR}/../td")

# Too broad, as each step gets the other's file; and too narrow, as it misses shared/.
file(GLOB all_tds "${td}/*.td")

foreach(name registers opcodes)
  add_custom_command(
    OUTPUT ${name}.json
    COMMAND "${TBLGEN}" --dump-json -I "${td}" "${td}/${name}.td" -o ${name}.json
    DEPENDS ${all_tds}
    VERBATIM)
endforeach()
add_custom_target(tables ALL DEPENDS registers.json opcodes.json)
