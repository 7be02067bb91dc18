qopt_add_library(Driver MLIR
  SOURCES Bench.cpp Commands.cpp Compare.cpp Compile.cpp Console.cpp Exits.cpp
    OptMode.cpp OutputNames.cpp Quantize.cpp Ranks.cpp Train.cpp
  LINKS QoptCompare QoptDistributed QoptPipelines QoptRepair QoptExplain QoptLibrary)

add_executable(qopt Main.cpp)
qopt_set_options(qopt)
target_compile_definitions(qopt PRIVATE QOPT_VERSION="${PROJECT_VERSION}")
target_link_libraries(qopt PRIVATE QoptDriver CLI11::CLI11)
add_executable(qopt::qopt ALIAS qopt)
