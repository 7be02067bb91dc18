qopt_add_library(Prepare MLIR
  SOURCES
    Affine.cpp
    Blocks.cpp
    Clamps.cpp
    Constants.cpp
    Equivalents.cpp
    Layout.cpp
    Padding.cpp
    Prepare.cpp
    Recognize.cpp
    Simplify.cpp
    SiteMarkers.cpp
    WrittenAnnotations.cpp
    WrittenSites.cpp
  LINKS QoptLinalg QoptRewrite QoptTosa)
