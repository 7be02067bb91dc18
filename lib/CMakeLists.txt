# Each folder is one library, and links only those listed before it.
add_subdirectory(Numerics)
add_subdirectory(Codec)
add_subdirectory(Runtime)
add_subdirectory(Support)
add_subdirectory(Data)
add_subdirectory(Distributed)
add_subdirectory(Target)
add_subdirectory(Interfaces)
add_subdirectory(Dialect)
add_subdirectory(Reference)
add_subdirectory(Onnx)
add_subdirectory(Tosa)
add_subdirectory(Linalg)
add_subdirectory(Analysis)
add_subdirectory(Recipe)
add_subdirectory(Transforms)
add_subdirectory(Report)
add_subdirectory(Autodiff)
add_subdirectory(Refine)
add_subdirectory(Codegen)
add_subdirectory(Export)
add_subdirectory(Lowering)
add_subdirectory(Execution)
add_subdirectory(Standalone)
add_subdirectory(Calibration)
add_subdirectory(Training)
add_subdirectory(Accuracy)
add_subdirectory(Repair)
add_subdirectory(Pipelines)

# What other projects link: qopt::Numerics and qopt::Codec, which need no MLIR,
# and qopt::Compiler. That one is shared, so that its users need neither the
# headers nor the names of the libraries behind it.
set(with_public_headers
  Numerics Codec Support Interfaces Dialect Analysis Export Execution Standalone
  Calibration Training Pipelines)
list(TRANSFORM with_public_headers PREPEND Qopt)
list(TRANSFORM with_public_headers REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
add_library(QoptCompiler SHARED ${objects})
target_include_directories(QoptCompiler INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(QoptCompiler
  PRIVATE ${with_public_headers}
  INTERFACE $<BUILD_INTERFACE:qopt_mlir> $<INSTALL_INTERFACE:MLIR> $<INSTALL_INTERFACE:LLVM>)
# A program that links lld itself must not share its state with ours.
target_link_options(QoptCompiler PRIVATE LINKER:--exclude-libs=liblldELF.a:liblldCommon.a)
# Source keeps compiling across minor versions, but must be compiled again.
set_target_properties(QoptCompiler PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

foreach(name Numerics Codec Compiler)
  add_library(qopt::${name} ALIAS Qopt${name})
  set_target_properties(Qopt${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(Qopt${name} INTERFACE cxx_std_20)
endforeach()
