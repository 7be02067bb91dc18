qopt_tablegen(qopt/Transforms/Passes.h.inc
  ${PROJECT_SOURCE_DIR}/include/qopt/Transforms/Passes.td
  -gen-pass-decls -name Qopt)

qopt_add_library(Transforms MLIR
  SOURCES
    Annotate/Annotate.cpp
    Annotate/Annotator.cpp
    Annotate/Requests.cpp
    Annotate/SpecMaker.cpp
    Convert.cpp
    FakeQuant.cpp
    Fuse/Fuse.cpp
    Fuse/IntegerOps.cpp
    Fuse/MoveConversions.cpp
    Fuse/TailBuilder.cpp
    InsertFakeQuant.cpp
    InsertObservers.cpp
    Prepare/Affine.cpp
    Prepare/Clamps.cpp
    Prepare/Constants.cpp
    Prepare/Equivalents.cpp
    Prepare/Layout.cpp
    Prepare/Padding.cpp
    Prepare/Prepare.cpp
    Prepare/Recognize.cpp
    Prepare/Simplify.cpp
    Prepare/SiteMarkers.cpp
    Prepare/Sizes.cpp
    Prepare/WrittenAnnotations.cpp
    Prepare/WrittenSites.cpp
    RowwiseTables.cpp
    SymbolicShapes.cpp
  LINKS QoptAnalysis QoptCodec QoptLinalg QoptRecipe QoptReference
    QoptTarget QoptTosa)
