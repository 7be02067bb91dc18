cmake_minimum_required(VERSION 3.25)
project(tiny LANGUAGES CXX)

# This finds MLIR too.
find_package(qopt 0.1 REQUIRED)

list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

include_directories(SYSTEM ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})
set(LLVM_TARGET_DEFINITIONS Tiny.td)
mlir_tablegen(TinyDialect.h.inc -gen-dialect-decls)
mlir_tablegen(TinyDialect.cpp.inc -gen-dialect-defs)
mlir_tablegen(TinyOps.h.inc -gen-op-decls)
mlir_tablegen(TinyOps.cpp.inc -gen-op-defs)
add_public_tablegen_target(tiny-generated)

add_executable(tiny Main.cpp Models.cpp Tiny.cpp)
add_dependencies(tiny tiny-generated)
target_link_libraries(tiny PRIVATE qopt::Compiler)

enable_testing()
set(command tiny ${PROJECT_SOURCE_DIR}/square-wave.mlir)
add_test(NAME int8-is-close COMMAND ${command})
add_test(NAME own-ops-stay COMMAND ${command})
add_test(NAME sine-is-fused COMMAND ${command})
set_tests_properties(own-ops-stay PROPERTIES
  PASS_REGULAR_EXPRESSION "qopt.dequantize.*tiny.linear.*tiny.sin.*call @waves.*tiny.limit.*scf.for.*qopt.quantize.*// Fused")
set_tests_properties(sine-is-fused PROPERTIES
  PASS_REGULAR_EXPRESSION "qopt.elementwise sin [^\n]*\\(f32\\) -> f32")
