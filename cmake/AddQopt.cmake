# One function for each kind of target.

function(qopt_set_options target)
  # Contraction would make float results depend on the compiler and the CPU.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
    $<$<BOOL:${QOPT_WARNINGS_AS_ERRORS}>:-Werror>
    "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    PRIVATE ${PROJECT_SOURCE_DIR}/lib)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()

# MLIR's headers take most of each file's compile time, so they are parsed once.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/Empty.cpp CONTENT "")
add_library(qopt_pch OBJECT ${PROJECT_BINARY_DIR}/generated/Empty.cpp)
qopt_set_options(qopt_pch)
target_link_libraries(qopt_pch PRIVATE qopt_mlir)
target_precompile_headers(qopt_pch PRIVATE
  <llvm/ADT/TypeSwitch.h>
  <llvm/Support/FormatVariadic.h>
  <llvm/Support/JSON.h>
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/LLVMIR/LLVMDialect.h>
  <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/Quant/IR/Quant.h>
  <mlir/Dialect/Quant/IR/QuantTypes.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/Dialect/Tensor/IR/Tensor.h>
  <mlir/Dialect/Vector/IR/VectorOps.h>
  <mlir/IR/BuiltinOps.h>
  <mlir/IR/DialectImplementation.h>
  <mlir/IR/Matchers.h>
  <mlir/IR/PatternMatch.h>
  <mlir/IR/Remarks.h>
  <mlir/Pass/Pass.h>
  <mlir/Pass/PassManager.h>)

# qopt_add_library(Name [MLIR] SOURCES ... LINKS ...) defines QoptName.
# MLIR links MLIR and uses the precompiled header.
function(qopt_add_library name)
  cmake_parse_arguments(ARG "MLIR" "" "SOURCES;LINKS" ${ARGN})
  add_library(Qopt${name} STATIC ${ARG_SOURCES})
  qopt_set_options(Qopt${name})
  target_link_libraries(Qopt${name} PUBLIC ${ARG_LINKS})
  set_property(GLOBAL APPEND PROPERTY QOPT_LIBRARIES Qopt${name})
  if(ARG_MLIR)
    target_link_libraries(Qopt${name} PUBLIC qopt_mlir)
    target_precompile_headers(Qopt${name} REUSE_FROM qopt_pch)
    add_dependencies(Qopt${name} qopt_generated)
  endif()
endfunction()

# qopt_add_unit_test(Name [MLIR] SOURCES ... LINKS ...) defines the GoogleTest
# program NameTest. Tests find their files under QOPT_TEST_DIR.
function(qopt_add_unit_test name)
  cmake_parse_arguments(ARG "MLIR" "" "SOURCES;LINKS" ${ARGN})
  # An object library has the flags that the precompiled header was built with.
  add_library(${name}TestObjects OBJECT ${ARG_SOURCES})
  qopt_set_options(${name}TestObjects)
  target_include_directories(${name}TestObjects PRIVATE
    ${PROJECT_SOURCE_DIR}/test/unit)
  target_compile_definitions(${name}TestObjects PRIVATE
    QOPT_TEST_DIR="${PROJECT_SOURCE_DIR}/test")
  target_link_libraries(${name}TestObjects PUBLIC ${ARG_LINKS} GTest::gtest_main)
  if(ARG_MLIR)
    target_precompile_headers(${name}TestObjects REUSE_FROM qopt_pch)
  endif()
  add_executable(${name}Test)
  target_link_libraries(${name}Test PRIVATE ${name}TestObjects)
  set_target_properties(${name}Test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/unit/bin)
  add_dependencies(qopt_unit_tests ${name}Test)
  add_test(NAME ${name} COMMAND ${name}Test --gtest_brief=1)
endfunction()

add_custom_target(qopt_generated)

# qopt_tablegen(OUTPUT SOURCE.td FLAGS...) writes generated/OUTPUT.
function(qopt_tablegen output source)
  set(path ${PROJECT_BINARY_DIR}/generated/${output})
  cmake_path(GET path PARENT_PATH folder)
  cmake_path(ABSOLUTE_PATH source)
  file(MAKE_DIRECTORY ${folder})
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(OUTPUT ${path}
    COMMAND mlir-tblgen ${ARGN} ${includes} -I${PROJECT_SOURCE_DIR}/include
      ${source} --write-if-changed -o ${path} -d ${path}.d
    DEPENDS ${source}
    DEPFILE ${path}.d
    COMMENT "Generating ${output}")
  string(MAKE_C_IDENTIFIER "generate_${output}" target)
  add_custom_target(${target} DEPENDS ${path})
  add_dependencies(qopt_generated ${target})
endfunction()
