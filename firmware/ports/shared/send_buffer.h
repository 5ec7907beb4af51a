// The bytes that wait to be sent, in one piece, so that frames can be written in place.
#pragma once

#include <string.h>

#include "port.h"

namespace looprig {

// Whoever sends the bytes moves `next` on to `end`, and must pause during reserve().
struct SendBuffer {
  LOOPRIG_INLINE uint8_t* reserve(uint8_t size) {
    const uint8_t waiting = static_cast<uint8_t>(end - next);
    if (waiting != 0) memmove(bytes, next, waiting);
    next = bytes;
    end = bytes + waiting;
    return size <= sizeof bytes - waiting ? bytes + waiting : nullptr;
  }

  const uint8_t* next;
  const uint8_t* end;
  // An event, which has up to 18 bytes, may come just before a sample.
  uint8_t bytes[18 + kMostReserved];
};

}  // namespace looprig
