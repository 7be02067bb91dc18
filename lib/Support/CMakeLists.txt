qopt_add_library(Support
  SOURCES OutputFile.cpp Tensor.cpp
  LINKS qopt_llvm)
