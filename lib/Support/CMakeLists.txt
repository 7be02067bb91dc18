qopt_add_library(Support
  SOURCES InputFile.cpp Limits.cpp OutputFile.cpp Tensor.cpp
  LINKS qopt_llvm)
