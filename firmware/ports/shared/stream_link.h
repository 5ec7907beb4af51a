// The link over Arduino's Serial, whose own write would wait for a host that has stopped reading.
#pragma once

#include <Arduino.h>

#include "arithmetic.h"
#include "baud.h"
#include "board.h"
#include "byte_ring.h"

namespace looprig {

class StreamLink {
 public:
  static void begin() { Serial.begin(LOOPRIG_BAUD); }
  static bool has_input() { return Serial.available() > 0; }
  static void deliver(Board& board) {
    const uint8_t byte = static_cast<uint8_t>(Serial.read());
    board.receive(&byte, &byte + 1);
  }
  void send(const uint8_t* frame, uint8_t size) { unsent_.push(frame, size); }

  // Hands over several bytes at once, which native USB sends as one packet.
  void flush() {
    if (unsent_.empty()) return;
    unsent_.offer([](const uint8_t* next, const uint8_t* end) {
      const int room = clamp<int>(Serial.availableForWrite(), 0, kPacketBytes);
      const int size = clamp<int>(end - next, 0, room);
      if (size > 0) Serial.write(next, size);
      return next + size;
    });
  }

 private:
  // One less than a full USB packet, after which the Arduino core waits to send an empty one.
  static constexpr uint8_t kPacketBytes = 63;

  ByteRing<kSendRingBytes> unsent_ = {};
};

}  // namespace looprig
