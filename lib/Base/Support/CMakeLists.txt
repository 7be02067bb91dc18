qopt_add_library(Support
  SOURCES InputFile.cpp Limits.cpp OutputFile.cpp ScratchFile.cpp Tensor.cpp
  LINKS qopt_llvm)
