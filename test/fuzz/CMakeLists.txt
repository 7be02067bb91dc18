# libFuzzer programs for qopt's readers; `tools/dev fuzz` builds and runs them.

add_custom_target(qopt-fuzzers)

# add_fuzzer(name [MLIR] SOURCES ... LINKS ...) defines the program fuzz-name.
function(add_fuzzer name)
  cmake_parse_arguments(ARG "MLIR" "" "SOURCES;LINKS" ${ARGN})
  # An object library has the flags that the precompiled header was built with.
  set(objects fuzz_${name}_objects)
  add_library(${objects} OBJECT ${ARG_SOURCES})
  qopt_set_options(${objects})
  target_link_libraries(${objects} PUBLIC ${ARG_LINKS} fuzz_harness)
  if(ARG_MLIR)
    target_link_libraries(${objects} PUBLIC qopt_mlir)
    target_precompile_headers(${objects} REUSE_FROM qopt_pch)
    add_dependencies(${objects} qopt_generated)
  endif()
  add_executable(fuzz-${name})
  target_link_libraries(fuzz-${name} PRIVATE ${objects})
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(qopt-fuzzers fuzz-${name})
endfunction()

add_library(fuzz_harness STATIC Harness.cpp)
qopt_set_options(fuzz_harness)
target_link_libraries(fuzz_harness PUBLIC QoptData)

add_fuzzer(npy SOURCES Npy.cpp)
add_fuzzer(npz SOURCES Npz.cpp)
add_fuzzer(onnx MLIR SOURCES Onnx.cpp OnnxMutator.cpp LINKS QoptOnnx)
add_fuzzer(recipe MLIR SOURCES Recipe.cpp LINKS QoptRecipe)

# The libraries of these two readers would bring the whole code generator.
set(lib ${PROJECT_SOURCE_DIR}/lib)
add_fuzzer(checkpoint SOURCES Checkpoint.cpp ${lib}/Train/Trainer/Checkpoint.cpp)
add_fuzzer(statistics MLIR
  SOURCES Statistics.cpp ${lib}/Quantize/Calibrate/StatisticsFile.cpp
  LINKS QoptNumerics)
