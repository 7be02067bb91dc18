// RUN: qopt %s --verify-roundtrip | FileCheck %s

// A range that lost a digit in text would give another scale.
// CHECK: range [-0.123456791] to [1.23456788]
qopt.observer @precise #qopt.spec<u8> range [-0.123456791] to [1.23456788]
