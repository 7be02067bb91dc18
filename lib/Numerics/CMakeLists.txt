qopt_add_library(Numerics
  SOURCES Quantize.cpp)
