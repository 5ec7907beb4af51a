// The link over Arduino's Serial, whose own write would wait for a host that has stopped reading.
#pragma once

#include <Arduino.h>

#include "arithmetic.h"
#include "baud.h"
#include "board.h"
#include "send_buffer.h"

namespace looprig {

class StreamLink {
 public:
  static void begin() { Serial.begin(LOOPRIG_BAUD); }
  // False if nothing more can be done until more bytes come.
  static bool deliver(Board& board) {
    if (Serial.available() <= 0) return false;
    const uint8_t byte = static_cast<uint8_t>(Serial.read());
    board.receive(&byte, &byte + 1);
    return true;
  }
  uint8_t* reserve(uint8_t size) { return unsent_.reserve(size); }
  void send(const uint8_t* end) { unsent_.end = end; }

  // Hands over several bytes at once, which native USB sends as one packet.
  void flush() {
    if (unsent_.next == unsent_.end) return;
    const int room = clamp<int>(Serial.availableForWrite(), 0, kPacketBytes);
    const int size = clamp<int>(unsent_.end - unsent_.next, 0, room);
    if (size > 0) Serial.write(unsent_.next, size);
    unsent_.next += size;
  }

 private:
  // One less than a full USB packet, after which the Arduino core waits to send an empty one.
  static constexpr uint8_t kPacketBytes = 63;

  SendBuffer unsent_ = {};
};

}  // namespace looprig
