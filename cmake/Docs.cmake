# The generated pages of docs/reference. `qopt-reference` writes them into the
# build tree, where a test compares them, and `qopt-docs` copies them into the
# sources.

set(reference ${PROJECT_BINARY_DIR}/reference)
set(include ${PROJECT_SOURCE_DIR}/include)
list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE flags)
list(APPEND flags -I${include})

add_executable(onnx-operators EXCLUDE_FROM_ALL tools/onnx-operators/Main.cpp)
qopt_set_options(onnx-operators)
target_link_libraries(onnx-operators PRIVATE QoptOnnx)

add_custom_target(qopt-reference
  COMMAND ${CMAKE_COMMAND} -E make_directory ${reference}
  COMMAND mlir-tblgen ${flags} -gen-dialect-doc -dialect=qopt
    ${include}/qopt/Dialect/Ops.td -o ${reference}/dialect.md
  COMMAND mlir-tblgen ${flags} -gen-op-interface-docs
    ${include}/qopt/Interfaces/Quantizable.td -o ${reference}/interfaces.md
  COMMAND mlir-tblgen ${flags} -gen-op-interface-docs
    ${include}/qopt/Dialect/Interfaces.td >> ${reference}/interfaces.md
  COMMAND mlir-tblgen ${flags} -gen-pass-doc
    ${include}/qopt/Transforms/Passes.td -o ${reference}/passes.md
  COMMAND onnx-operators > ${reference}/onnx.md
  DEPENDS onnx-operators)

add_custom_target(qopt-docs
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${reference}
    ${PROJECT_SOURCE_DIR}/docs/reference
  DEPENDS qopt-reference)
