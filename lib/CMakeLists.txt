# Each folder is one library, and links only those listed before it.
add_subdirectory(Runtime)
add_subdirectory(Base/Numerics)
add_subdirectory(Base/Codec)
add_subdirectory(Base/Support)
add_subdirectory(Base/Data)
add_subdirectory(Base/Distributed)
add_subdirectory(Base/Target)
add_subdirectory(IR/Interfaces)
add_subdirectory(IR/Dialect)
add_subdirectory(IR/Interpreter)
add_subdirectory(IR/Analysis)
add_subdirectory(IR/Rewrite)
add_subdirectory(Import/Onnx)
add_subdirectory(Import/Tosa)
add_subdirectory(Import/Linalg)
add_subdirectory(Import/Prepare)
add_subdirectory(Compile/Fuse)
add_subdirectory(Compile/Forms)
add_subdirectory(Compile/Legalize)
add_subdirectory(Compile/Schedule)
add_subdirectory(Compile/Select)
add_subdirectory(Compile/Pack)
add_subdirectory(Compile/Emit)
add_subdirectory(Compile/Plan)
add_subdirectory(Compile/Lower)
add_subdirectory(Compile/Pipeline)
add_subdirectory(Compile/Jit)
add_subdirectory(Compile/Library)
add_subdirectory(Quantize/Recipe)
add_subdirectory(Quantize/Annotate)
add_subdirectory(Quantize/Observe)
add_subdirectory(Quantize/Refine)
add_subdirectory(Quantize/Calibrate)
add_subdirectory(Quantize/Convert)
add_subdirectory(Quantize/Blocks)
add_subdirectory(Inspect/Explain)
add_subdirectory(Inspect/Compare)
add_subdirectory(Export/Tosa)
add_subdirectory(Repair)
add_subdirectory(Train/Autodiff)
add_subdirectory(Train/Trainer)
add_subdirectory(Export/Onnx)
add_subdirectory(Export/Linalg)
add_subdirectory(Export/Quant)
add_subdirectory(Pipelines)

# What other projects link: qopt::Numerics and qopt::Codec, which need no MLIR,
# and qopt::Compiler. That one is shared, so that its users need neither the
# headers nor the names of the libraries behind it.
set(with_public_headers
  Numerics Codec Support Interfaces Dialect Analysis ToOnnx Jit Library
  Calibrate Trainer Pipelines)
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
