// The link over the first UART. HardwareSerial would take a quarter of the cycles at 1 kHz.
#pragma once

#include "board.h"
#include "byte_ring.h"

namespace looprig {

class UartLink {
 public:
  // Commands come in bursts, and wait here while a step runs.
  using Received = ByteRing<32 + 12 * kMaxActuators>;

  static void begin();
  static void send(const uint8_t* frame, uint8_t size);
  LOOPRIG_INLINE static bool has_input() { return !received.empty(); }
  LOOPRIG_INLINE static void deliver(Board& board) {
    received.offer(
        [&](const uint8_t* next, const uint8_t* end) { return board.receive(next, end); });
  }

  static Received received;
};

}  // namespace looprig
