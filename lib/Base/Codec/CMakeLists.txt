qopt_add_library(Codec
  SOURCES Codec.cpp Kernels.cpp QParams.cpp
  LINKS QoptNumerics)
# Only Highway's headers are used: its library spends 4 ms of every program's
# start on calibrating a timer.
target_include_directories(QoptCodec SYSTEM PRIVATE ${hwy_INCLUDE_DIRS})
