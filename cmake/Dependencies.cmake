# Debian keeps MLIR under a versioned prefix that CMake does not search.
find_program(QOPT_LLVM_CONFIG llvm-config-22)
if(QOPT_LLVM_CONFIG)
  execute_process(COMMAND ${QOPT_LLVM_CONFIG} --prefix
    OUTPUT_VARIABLE llvm_prefix OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(MLIR 22.1 REQUIRED CONFIG HINTS ${llvm_prefix}/lib/cmake/mlir)
find_package(LLD REQUIRED CONFIG HINTS ${llvm_prefix}/lib/cmake/lld)

find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Protobuf REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(magick REQUIRED GraphicsMagick)
pkg_check_modules(ompi REQUIRED ompi-c)
pkg_check_modules(hwy REQUIRED libhwy)

# Only the shared libraries are linked: they hold everything and link quickly.
add_library(qopt_llvm INTERFACE)
target_include_directories(qopt_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(qopt_llvm INTERFACE LLVM)

add_library(qopt_mlir INTERFACE)
target_include_directories(qopt_mlir SYSTEM INTERFACE ${MLIR_INCLUDE_DIRS}
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/generated>)
target_link_libraries(qopt_mlir INTERFACE MLIR qopt_llvm)
