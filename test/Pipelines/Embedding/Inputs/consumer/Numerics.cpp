#include "qopt/Codec.h"
#include "qopt/Numerics/Quantize.h"

#include <array>
#include <cstdio>

int main() {
  qopt::Grid grid;
  qopt::QParams params = qopt::chooseQParams({-10, 245}, grid);
  std::array<uint8_t, 2> half{};
  if (!qopt::codec::encode(qopt::codec::Format::Fp16, 1, std::array{1.0F}, half)
           .isOk())
    return 1;
  std::printf("code %d, half %02x%02x\n", qopt::quantize(5, params, grid.codes),
              half[1], half[0]);
}
