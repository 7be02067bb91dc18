qopt_add_unit_test(Numerics
  SOURCES ElementaryTest.cpp Golden.cpp QuantizeTest.cpp
  LINKS QoptNumerics qopt_llvm)
