// A queue of bytes with one writer and one reader, either of which may be an interrupt.
#pragma once

#include <string.h>

#include "list.h"

namespace looprig {

template <uint8_t kSize>
struct ByteRing {
  LOOPRIG_INLINE bool empty() const { return head == tail; }

  // All of them or none.
  void push(const uint8_t* next, uint8_t size) {
    uint8_t at = head;
    const uint8_t oldest = tail;
    if (size >= static_cast<uint8_t>(oldest > at ? oldest - at : oldest + kSize - at)) return;
    const uint8_t to_end = kSize - at;
    const uint8_t first = size < to_end ? size : to_end;
    memcpy(bytes + at, next, first);
    if (first != size) memcpy(bytes, next + first, size - first);
    keep_order();
    head = size < to_end ? at + size : size - to_end;
  }

  // Offers `reader` the bytes that lie in one piece. It returns the first that it leaves.
  template <class Reader>
  LOOPRIG_INLINE void offer(Reader reader) {
    const uint8_t at = tail;
    const uint8_t newest = head;
    keep_order();
    const uint8_t left = reader(bytes + at, bytes + (newest < at ? kSize : newest)) - bytes;
    keep_order();
    tail = left == kSize ? 0 : left;
  }

  // The compiler must not move an access to the bytes across one to the head or the tail.
  LOOPRIG_INLINE static void keep_order() { asm volatile("" ::: "memory"); }

  volatile uint8_t head;
  volatile uint8_t tail;
  uint8_t bytes[kSize];
};

// The longest sample with an event before it.
constexpr uint8_t kSendRingBytes = 40 + 5 * kMaxSensors + 3 * kMaxActuators;

}  // namespace looprig
