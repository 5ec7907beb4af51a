// CRC-16/CCITT-FALSE, a byte at a time.
#pragma once

#include "list.h"

#ifdef __AVR__
#define LOOPRIG_IN_FLASH __attribute__((progmem, aligned(256)))
#else
#define LOOPRIG_IN_FLASH
#endif

namespace looprig {

// What each byte adds to the CRC's high byte, and to its low one.
extern const uint8_t kCrcTable[2][256] LOOPRIG_IN_FLASH;

struct Crc {
  LOOPRIG_INLINE void add(uint8_t byte) {
#ifdef __AVR__
    // Only lpm reads the flash. The table is aligned, so the index is an address's low byte.
    asm(R"(
        mov r30, %[byte]
        eor r30, %[high]
        ldi r31, hi8(%[table])
        lpm %[high], Z
        eor %[high], %[low]
        inc r31
        lpm %[low], Z
    )"
        : [high] "+r"(high), [low] "+r"(low)
        : [byte] "r"(byte), [table] "i"(kCrcTable)
        : "r30", "r31");
#else
    const uint8_t index = byte ^ high;
    high = kCrcTable[0][index] ^ low;
    low = kCrcTable[1][index];
#endif
  }

  uint8_t high;
  uint8_t low;
};

}  // namespace looprig
