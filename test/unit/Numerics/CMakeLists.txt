qopt_add_unit_test(Numerics
  SOURCES CalibrationTest.cpp ElementaryTest.cpp ExactSumsTest.cpp
    FakeQuantizeTest.cpp Golden.cpp ObserverTest.cpp QuantizeTest.cpp StatisticsTest.cpp
  LINKS QoptNumerics qopt_llvm)
