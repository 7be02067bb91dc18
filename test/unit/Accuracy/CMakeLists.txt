qopt_add_unit_test(Accuracy SOURCES SelectionTest.cpp LINKS QoptAccuracyMath)
