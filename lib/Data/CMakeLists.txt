qopt_add_library(Data
  SOURCES
    ArrayFile.cpp ArrayReader.cpp Conversion.cpp InputMatching.cpp NpyHeader.cpp
    ResultWriter.cpp RunPlan.cpp SampleReader.cpp Spool.cpp ZipWriter.cpp
  LINKS QoptSupport PkgConfig::libzip)
