cmake_minimum_required(VERSION 3.21)
project(jinja_generator C)

find_package(Truedep REQUIRED)
find_package(Python3 REQUIRED)

truedep_add_custom_command(
  OUTPUT errors.c
  COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/generate.py" > errors.c
  VERBATIM)

add_executable(list-errors errors.c)
