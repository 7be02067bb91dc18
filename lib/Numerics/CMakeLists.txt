qopt_add_library(Numerics
  SOURCES Elementary.cpp Quantize.cpp)
