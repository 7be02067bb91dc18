qopt_add_library(Data
  SOURCES
    ArrayFile.cpp ArrayReader.cpp Conversion.cpp InputMatching.cpp NpyHeader.cpp
    ResultWriter.cpp RunPlan.cpp SampleReader.cpp Spool.cpp ZipWriter.cpp
    Labels.cpp Photos/Decode.cpp Photos/PhotoFolder.cpp Photos/Scale.cpp
    Photos/Transform.cpp
  LINKS QoptCodec QoptRuntime QoptSupport PkgConfig::libzip ${CMAKE_DL_LIBS})
target_include_directories(QoptData SYSTEM PRIVATE ${magick_INCLUDE_DIRS})
