// Frames on the wire: COBS(payload + CRC-16/CCITT-FALSE), each ended by a zero byte.
#pragma once

#include "crc.h"
#include "messages.h"

namespace looprig {

// COBS's first byte, the CRC and the zero.
constexpr uint8_t kFramingBytes = 4;

// `frame` holds a payload from index 1 to `end`, and has room for three more bytes.
// Returns the end of the finished frame.
LOOPRIG_APART uint8_t* seal_frame(uint8_t* frame, uint8_t* end);

// With its checksum: a Follow on a board of many actuators, or else a ConfigureFallback.
constexpr uint8_t kLongestReceived = kMaxActuators > 4 ? kMaxFrameBytes : 44;

class FrameReceiver {
 public:
  enum class Status : uint8_t { kIncomplete, kComplete, kDamaged };

  // Moves `next` on, at most to `end` or just past the end of a frame. There must be a byte.
  Status feed(const uint8_t*& next, const uint8_t* end);
  // Valid from kComplete until the next feed.
  const uint8_t* payload() const { return buffer_ + 1; }
  uint8_t payload_size() const { return payload_size_; }

 private:
  Status finish();

  // COBS's first byte is decoded like any other, to a zero. That takes this CRC to 0xFFFF.
  static constexpr Crc first_crc() { return {0x1E, 0x0C}; }

  Crc crc_ = first_crc();
  uint8_t to_next_block_ = 1;
  uint8_t size_ = 0;
  bool too_long_ = false;
  uint8_t payload_size_ = 0;
  // A frame that fills the last byte is too long.
  uint8_t buffer_[1 + kLongestReceived + 1] = {};
};

}  // namespace looprig
