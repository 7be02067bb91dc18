# The Python package, as it lies in a wheel, in python/qopt of the build folder.
find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
if(NOT Python_Development.Module_FOUND)
  message(WARNING "There are no Python headers (python3-dev), so qopt-python is no target")
  return()
endif()
set(package ${CMAKE_CURRENT_BINARY_DIR}/qopt)

add_library(qopt-library MODULE Library.cpp)
qopt_set_options(qopt-library)
target_link_libraries(qopt-library PRIVATE Python::Module ${CMAKE_DL_LIBS})
target_compile_options(qopt-library PRIVATE -fno-exceptions)
target_link_options(qopt-library PRIVATE -nostdlib++)
set_target_properties(qopt-library PROPERTIES
  OUTPUT_NAME _library PREFIX "" SUFFIX .abi3.so
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
  LIBRARY_OUTPUT_DIRECTORY ${package})

# The command again, with the parts of LLVM and MLIR that it uses inside it.
get_property(libraries GLOBAL PROPERTY QOPT_LIBRARIES)
list(TRANSFORM libraries REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archives)
file(GLOB upstream ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
add_executable(qopt-static OtherTargets.cpp $<TARGET_OBJECTS:qopt>)
qopt_set_options(qopt-static)
target_include_directories(qopt-static SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
add_dependencies(qopt-static qopt)
target_link_libraries(qopt-static PRIVATE
  ${archives} $<TARGET_FILE:lldELF> $<TARGET_FILE:lldCommon> ${upstream}
  ${QOPT_ONNX_PROTO} protobuf::libprotobuf ${libzip_LINK_LIBRARIES} z zstd
  Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(qopt-static PRIVATE -s LINKER:--gc-sections,--as-needed)
set_target_properties(qopt-static PROPERTIES
  OUTPUT_NAME qopt RUNTIME_OUTPUT_DIRECTORY ${package}/bin SKIP_BUILD_RPATH ON)

file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/qopt/*.py*
  ${PROJECT_SOURCE_DIR}/python/qopt/py.typed)
add_custom_target(qopt-python
  COMMAND ${CMAKE_COMMAND} -E copy_if_different ${sources} ${package}
  DEPENDS qopt-library qopt-static)
