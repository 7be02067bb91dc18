cmake_minimum_required(VERSION 3.25)
project(qopt VERSION 0.1.0 LANGUAGES CXX)

option(QOPT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(QOPT_WARNINGS_AS_ERRORS "Fail on compiler warnings" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/Dependencies.cmake)
include(cmake/Sanitizers.cmake)
include(cmake/AddQopt.cmake)
include(cmake/Architectures.cmake)

add_subdirectory(lib)
add_subdirectory(tools/qopt)
add_subdirectory(tools/benchmark)
include(cmake/Docs.cmake)

if(QOPT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
