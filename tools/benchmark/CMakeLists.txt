add_library(codec-calls MODULE CodecCalls.cpp)
qopt_set_options(codec-calls)
target_link_libraries(codec-calls PRIVATE QoptCodec)
