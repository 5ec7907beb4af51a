// Frames on the wire: COBS(payload + CRC-16/CCITT-FALSE), each ended by a zero byte.
#pragma once

#include "messages.h"

namespace looprig {

// `frame` holds the payload from index 1 and has room for three more bytes after it.
// Returns the size of the finished frame.
uint8_t seal_frame(uint8_t* frame, uint8_t payload_size);

class FrameReceiver {
 public:
  enum class Status : uint8_t { kIncomplete, kComplete, kDamaged };

  Status feed(uint8_t byte);
  // Valid from kComplete until the next feed.
  const uint8_t* payload() const { return buffer_; }
  uint8_t payload_size() const { return payload_size_; }

 private:
  Status finish();

  uint8_t buffer_[kMaxFrameBytes] = {};
  uint8_t size_ = 0;
  uint8_t payload_size_ = 0;
  uint8_t left_in_block_ = 0;
  bool started_ = false;
  bool overflowed_ = false;
};

}  // namespace looprig
