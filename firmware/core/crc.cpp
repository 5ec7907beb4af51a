#include "crc.h"

namespace looprig {
namespace {

constexpr uint16_t kPolynomial = 0x1021;

constexpr uint16_t divide(uint16_t rest, uint8_t bits) {
  return bits == 0 ? rest : divide(rest << 1 ^ (rest >> 15 ? kPolynomial : 0), bits - 1);
}

constexpr uint8_t high_byte(uint16_t byte) { return divide(byte << 8, 8) >> 8; }
constexpr uint8_t low_byte(uint16_t byte) { return divide(byte << 8, 8) & 0xFF; }

}  // namespace

#define EACH_4(f, i) f(i), f(i + 1), f(i + 2), f(i + 3)
#define EACH_16(f, i) EACH_4(f, i), EACH_4(f, i + 4), EACH_4(f, i + 8), EACH_4(f, i + 12)
#define EACH_64(f, i) EACH_16(f, i), EACH_16(f, i + 16), EACH_16(f, i + 32), EACH_16(f, i + 48)
#define EACH_BYTE(f) EACH_64(f, 0), EACH_64(f, 64), EACH_64(f, 128), EACH_64(f, 192)

constexpr uint8_t kCrcTable[2][256] LOOPRIG_IN_FLASH = {{EACH_BYTE(high_byte)},
                                                        {EACH_BYTE(low_byte)}};

}  // namespace looprig
