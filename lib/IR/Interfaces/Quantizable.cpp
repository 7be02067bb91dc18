#include "qopt/Interfaces/Quantizable.h"

#include "qopt/Interfaces/Quantizable.cpp.inc"
