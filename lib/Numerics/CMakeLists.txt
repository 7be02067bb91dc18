qopt_add_library(Numerics
  SOURCES Calibration.cpp Distribution.cpp DivergenceSearch.cpp Elementary.cpp
    FakeQuantize.cpp Histogram.cpp Quantize.cpp SquaredErrorSearch.cpp Statistics.cpp)
