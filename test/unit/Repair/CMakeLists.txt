qopt_add_unit_test(Repair SOURCES SelectionTest.cpp LINKS QoptRepairMath)
