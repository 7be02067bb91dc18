# What scikit-build-core builds: the files of an existing build, or else qopt.
cmake_minimum_required(VERSION 3.25)
set(QOPT_BUILD "" CACHE PATH "A build folder in which qopt-python is made")

if(QOPT_BUILD)
  project(qopt-wheel LANGUAGES NONE)
  add_custom_target(qopt-python)
else()
  find_program(CMAKE_CXX_COMPILER clang++-22)
  find_program(QOPT_LLVM_CONFIG llvm-config-22)
  find_program(QOPT_LINKER ld.lld-22)
  if(NOT CMAKE_CXX_COMPILER OR NOT QOPT_LLVM_CONFIG OR NOT QOPT_LINKER)
    message(FATAL_ERROR "Building qopt needs Clang, LLVM, MLIR and lld 22: Debian's "
      "clang-22, llvm-22-dev, libmlir-22-dev, liblld-22-dev and lld-22. "
      "'tools/dev build' in a checkout installs those and the other packages, or lists them.")
  endif()
  project(qopt-wheel LANGUAGES CXX)
  add_link_options(-fuse-ld=lld-22)
  set(QOPT_PYTHON ON)
  set(QOPT_BUILD ${CMAKE_CURRENT_BINARY_DIR}/qopt)
  add_subdirectory(.. ${QOPT_BUILD} EXCLUDE_FROM_ALL)
endif()

install(PROGRAMS ${QOPT_BUILD}/python/qopt/bin/qopt DESTINATION qopt/bin COMPONENT python)
install(PROGRAMS ${QOPT_BUILD}/python/qopt/_library.abi3.so DESTINATION qopt COMPONENT python)
