qopt_add_library(Target
  SOURCES Target.cpp
  LINKS QoptRuntime QoptSupport)
