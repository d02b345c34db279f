cmake_minimum_required(VERSION 3.21)
project(protobuf_imports NONE)

find_package(Truedep REQUIRED)
find_program(PROTOC protoc REQUIRED)

foreach(name money item order)
  truedep_add_custom_command(
    OUTPUT shop/${name}.pb.cc shop/${name}.pb.h
    COMMAND "${PROTOC}" -I "${CMAKE_CURRENT_SOURCE_DIR}/proto" --cpp_out=. shop/${name}.proto
    VERBATIM)
  list(APPEND sources shop/${name}.pb.cc)
endforeach()
add_custom_target(messages ALL DEPENDS ${sources})
