qopt_add_library(Driver MLIR
  SOURCES Bench.cpp Commands.cpp Compile.cpp Console.cpp Exits.cpp OptMode.cpp
    OutputNames.cpp Ranks.cpp Budget.cpp Compare.cpp Train.cpp
  LINKS QoptAccuracy QoptDistributed QoptPipelines QoptReport QoptStandalone)

add_executable(qopt Main.cpp)
qopt_set_options(qopt)
target_compile_definitions(qopt PRIVATE QOPT_VERSION="${PROJECT_VERSION}")
target_link_libraries(qopt PRIVATE QoptDriver CLI11::CLI11)
add_executable(qopt::qopt ALIAS qopt)
