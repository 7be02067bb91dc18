qopt_add_unit_test(Codec
  SOURCES CodecTest.cpp KernelsTest.cpp ../Numerics/Golden.cpp
  LINKS QoptCodec qopt_llvm)
