# The page's three files become one string in the program.
foreach(part html css js)
  file(READ Page/page.${part} ${part})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Page/page.${part})
endforeach()
string(CONFIGURE "${html}" page @ONLY)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/Inspect/Compare/Page.inc
  CONTENT "R\"page(@page@)page\"\n" @ONLY)

qopt_add_library(CompareMath
  SOURCES Divergence.cpp GroupProbing.cpp Rounding.cpp Score.cpp Variation.cpp
  LINKS QoptNumerics QoptSupport)

qopt_add_library(Compare MLIR
  SOURCES
    Attribution.cpp
    Compare.cpp
    Expose.cpp
    Layers.cpp
    Measure.cpp
    Originals.cpp
    Print.cpp
    Probes.cpp
  LINKS QoptCompareMath QoptJit QoptExplain)
