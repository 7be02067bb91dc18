qopt_add_unit_test(Distributed
  SOURCES DistributedTest.cpp
  LINKS QoptDistributed)
