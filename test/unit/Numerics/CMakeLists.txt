qopt_add_unit_test(Numerics
  SOURCES Golden.cpp QuantizeTest.cpp
  LINKS QoptNumerics qopt_llvm)
