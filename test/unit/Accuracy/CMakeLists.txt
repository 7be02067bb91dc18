qopt_add_unit_test(Accuracy SOURCES GroupProbingTest.cpp VariationTest.cpp LINKS QoptCompareMath)
