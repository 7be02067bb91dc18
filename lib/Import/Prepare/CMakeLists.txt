qopt_add_library(Prepare MLIR
  SOURCES
    Affine.cpp
    Blocks.cpp
    Calls.cpp
    Clamps.cpp
    Constants.cpp
    Counters.cpp
    Equivalents.cpp
    Layout.cpp
    Padding.cpp
    Prepare.cpp
    Recognize.cpp
    Regions.cpp
    RowStatistics.cpp
    Simplify.cpp
    SiteMarkers.cpp
    WrittenAnnotations.cpp
    WrittenSites.cpp
  LINKS QoptLinalg QoptRewrite QoptTosa)
