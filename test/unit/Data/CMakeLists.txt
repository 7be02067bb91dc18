qopt_add_unit_test(Data
  SOURCES ResultWriterTest.cpp SampleReaderTest.cpp
  LINKS QoptData GTest::gmock)
