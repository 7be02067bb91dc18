# Uses an installed qopt: with -DNUMERICS_ONLY=ON the part that needs no MLIR,
# and else each header on its own, and the TableGen files.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(NUMERICS_ONLY)
  find_package(qopt REQUIRED COMPONENTS Numerics Codec)
  add_executable(numerics Numerics.cpp)
  target_link_libraries(numerics PRIVATE qopt::Numerics qopt::Codec)
  return()
endif()

find_package(qopt REQUIRED)

file(GLOB_RECURSE headers ${qopt_INCLUDE_DIRS}/qopt/*.h)
add_library(headers INTERFACE)
target_sources(headers INTERFACE FILE_SET HEADERS BASE_DIRS ${qopt_INCLUDE_DIRS} FILES ${headers})
target_link_libraries(headers INTERFACE qopt::Compiler)
set_target_properties(headers PROPERTIES VERIFY_INTERFACE_HEADER_SETS ON)

add_custom_target(everything ALL DEPENDS headers_verify_interface_header_sets)
list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE flags)
foreach(source Dialect/Ops.td Interfaces/Quantizable.td Transforms/Passes.td)
  add_custom_command(TARGET everything POST_BUILD
    COMMAND mlir-tblgen ${flags} -I${qopt_INCLUDE_DIRS}
      ${qopt_INCLUDE_DIRS}/qopt/${source} -o records.txt)
endforeach()
