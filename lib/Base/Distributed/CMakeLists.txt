qopt_add_library(Distributed
  SOURCES Communicator.cpp GradientReducer.cpp Mpi.cpp
  LINKS QoptCodec QoptRuntime QoptSupport ${CMAKE_DL_LIBS})
# Open MPI is loaded only under mpirun, so only its header is needed here.
target_include_directories(QoptDistributed SYSTEM PRIVATE ${ompi_INCLUDE_DIRS})
