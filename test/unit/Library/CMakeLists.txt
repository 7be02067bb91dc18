qopt_add_unit_test(Library MLIR
  SOURCES EmbeddingTest.cpp LibraryTest.cpp TwoContextsTest.cpp
  LINKS QoptPipelines QoptLibrary GTest::gmock)
