// Frames on the wire: COBS(payload + CRC-16/CCITT-FALSE), each ended by a zero byte.
#pragma once

#include "messages.h"

namespace looprig {

// `frame` holds the payload from index 1 and has room for three more bytes after it.
// Returns the size of the finished frame.
uint8_t seal_frame(uint8_t* frame, uint8_t payload_size);

// With its checksum: a Follow on a board of many actuators, or else a ConfigureFallback.
constexpr uint8_t kLongestReceived = kMaxActuators > 4 ? kMaxFrameBytes : 44;

class FrameReceiver {
 public:
  enum class Status : uint8_t { kIncomplete, kComplete, kDamaged };

  // Moves `next` on to `end`, or just past the end of a frame.
  LOOPRIG_APART Status feed(const uint8_t*& next, const uint8_t* end);
  // Valid from kComplete until the next feed.
  const uint8_t* payload() const { return buffer_ + 1; }
  uint8_t payload_size() const { return payload_size_; }

 private:
  Status finish();

  uint8_t size_ = 0;
  uint8_t payload_size_ = 0;
  // The first byte is COBS's own, and a frame that fills the last one is too long.
  uint8_t buffer_[1 + kLongestReceived + 1] = {};
};

}  // namespace looprig
