cmake_minimum_required(VERSION 3.21)
project(tablegen_after NONE)

find_package(Truedep REQUIRED)
find_program(TBLGEN NAMES llvm-tblgen llvm-tblgen-14 REQUIRED)
set(td "${CMAKE_CURRENT_SOURCE_DIR}/../td")

foreach(name registers opcodes)
  truedep_add_custom_command(
    OUTPUT ${name}.json
    COMMAND "${TBLGEN}" --dump-json -I "${td}" "${td}/${name}.td" -o ${name}.json
    VERBATIM)
endforeach()
add_custom_target(tables ALL DEPENDS registers.json opcodes.json)
