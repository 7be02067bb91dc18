"""Measures qopt against other int8 toolchains; docs/benchmark.md gives the method."""
