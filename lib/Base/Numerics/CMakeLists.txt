qopt_add_library(Numerics
  SOURCES BinCounter.cpp BlockMatrix.cpp BlockRounding.cpp Calibration.cpp
    ChannelStatistics.cpp Distribution.cpp DivergenceSearch.cpp Elementary.cpp
    FakeQuantize.cpp Histogram.cpp Quantize.cpp SecondMoments.cpp
    SquaredErrorSearch.cpp Statistics.cpp WeightRounding.cpp)
