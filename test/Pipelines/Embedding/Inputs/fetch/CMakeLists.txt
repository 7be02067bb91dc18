# A project that takes qopt from QOPT_URL with FetchContent. `.ci/release` builds it.
cmake_minimum_required(VERSION 3.25)
project(fetch LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(qopt GIT_REPOSITORY ${QOPT_URL} GIT_TAG ${QOPT_COMMIT})
FetchContent_MakeAvailable(qopt)

find_package(GTest REQUIRED)
add_executable(two-contexts ${qopt_SOURCE_DIR}/test/unit/Library/TwoContextsTest.cpp)
target_compile_definitions(two-contexts PRIVATE QOPT_TEST_DIR="${qopt_SOURCE_DIR}/test")
target_link_libraries(two-contexts PRIVATE qopt::Compiler GTest::gtest_main)
if(QOPT_SANITIZE)
  target_compile_options(two-contexts PRIVATE -fsanitize=${QOPT_SANITIZE})
  target_link_options(two-contexts PRIVATE -fsanitize=${QOPT_SANITIZE})
endif()

enable_testing()
set(fashion ${qopt_SOURCE_DIR}/examples/fashion)
add_test(NAME two-contexts COMMAND two-contexts)
add_test(NAME quantize COMMAND qopt::qopt
  quantize ${fashion}/model.mlir --data ${fashion}/expected.npz --strict -o int8.mlir)
add_test(NAME run COMMAND qopt::qopt run int8.mlir --data ${fashion}/expected.npz -o logits.npz)
set_tests_properties(run PROPERTIES DEPENDS quantize)
