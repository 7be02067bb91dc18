"""Measures qopt against other int8 toolchains; docs/reference/benchmark.md gives the method."""
