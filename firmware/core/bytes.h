// `*next++`, which is one instruction on an AVR. Its compiler makes three or four of it.
#pragma once

#include "list.h"

namespace looprig {

template <class Byte>
LOOPRIG_INLINE uint8_t take_byte(Byte*& next) {
#ifdef __AVR__
  uint8_t byte;
  asm volatile("ld %0, %a1+" : "=&r"(byte), "+e"(next) : : "memory");
  return byte;
#else
  return *next++;
#endif
}

LOOPRIG_INLINE void put_byte(uint8_t*& next, uint8_t byte) {
#ifdef __AVR__
  asm volatile("st %a0+, %1" : "+&e"(next) : "r"(byte) : "memory");
#else
  *next++ = byte;
#endif
}

}  // namespace looprig
