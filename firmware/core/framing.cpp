#include "framing.h"

namespace looprig {
namespace {

// A frame shorter than 254 bytes has no full COBS block, so every block ends in a zero.
static_assert(kMaxFrameBytes < 254, "COBS is written for short frames");

// Polynomial 0x1021 a byte at a time, with no table in the AVR's small RAM.
uint16_t crc16(const uint8_t* data, uint8_t size) {
  uint8_t high = 0xFF;
  uint8_t low = 0xFF;
  while (size--) {
    uint8_t x = high ^ *data++;
    x ^= static_cast<uint8_t>(x >> 4);
    high = static_cast<uint8_t>(low ^ (x << 4) ^ (x >> 3));
    low = static_cast<uint8_t>(x ^ (x << 5));
  }
  return static_cast<uint16_t>(static_cast<uint16_t>(high) << 8 | low);
}

}  // namespace

uint8_t seal_frame(uint8_t* frame, uint8_t payload_size) {
  const uint16_t crc = crc16(frame + 1, payload_size);
  uint8_t* end = frame + 1 + payload_size;
  *end++ = static_cast<uint8_t>(crc >> 8);
  *end++ = static_cast<uint8_t>(crc);
  *end = 0;
  frame[0] = 0;
  uint8_t to_next_zero = 0;
  while (end != frame) {
    ++to_next_zero;
    if (*--end == 0) {
      *end = to_next_zero;
      to_next_zero = 0;
    }
  }
  return static_cast<uint8_t>(payload_size + 4);
}

FrameReceiver::Status FrameReceiver::feed(uint8_t byte) {
  if (byte == 0) return started_ ? finish() : Status::kIncomplete;
  if (left_in_block_ == 0) {
    left_in_block_ = byte;
    byte = 0;
  }
  --left_in_block_;
  if (!started_) {
    started_ = true;
  } else if (size_ < kMaxFrameBytes) {
    buffer_[size_++] = byte;
  } else {
    overflowed_ = true;
  }
  return Status::kIncomplete;
}

FrameReceiver::Status FrameReceiver::finish() {
  const bool whole = !overflowed_ && left_in_block_ == 0 && size_ > 2 && crc16(buffer_, size_) == 0;
  payload_size_ = whole ? static_cast<uint8_t>(size_ - 2) : 0;
  size_ = left_in_block_ = 0;
  started_ = overflowed_ = false;
  return whole ? Status::kComplete : Status::kDamaged;
}

}  // namespace looprig
