#include "framing.h"

namespace looprig {
namespace {

// A frame shorter than 254 bytes has no full COBS block, so every block ends in a zero.
static_assert(kMaxFrameBytes < 254, "COBS is written for short frames");

// Polynomial 0x1021 a byte at a time, with no table in the AVR's small RAM. `size` is not 0.
// The shifts are written so that each stays within one byte.
uint16_t crc16(const uint8_t* data, uint8_t size) {
  uint8_t high = 0xFF;
  uint8_t low = 0xFF;
  do {
    uint8_t x = high ^ *data++;
    x ^= static_cast<uint8_t>(x >> 4);
    const uint8_t up = static_cast<uint8_t>(x << 4);
    const uint8_t down = static_cast<uint8_t>(x >> 3);
    high = low ^ up ^ down;
    low = x ^ static_cast<uint8_t>(up + up);
  } while (--size);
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
  uint8_t left = static_cast<uint8_t>(payload_size + 3);
  do {
    ++to_next_zero;
    if (*--end == 0) {
      *end = to_next_zero;
      to_next_zero = 0;
    }
  } while (--left);
  return static_cast<uint8_t>(payload_size + 4);
}

FrameReceiver::Status FrameReceiver::feed(const uint8_t*& next, const uint8_t* end) {
  // Locals stay in registers; members would be stored after every byte.
  const uint8_t* from = next;
  uint8_t* into = buffer_ + size_;
  uint8_t left = left_in_block_;
  bool ended = false;
  while (from != end) {
    uint8_t byte = *from++;
    if (byte == 0) {
      ended = true;
      break;
    }
    if (left == 0) {
      left = byte;
      byte = 0;
    }
    --left;
    if (into != buffer_ + sizeof buffer_) *into++ = byte;
  }
  next = from;
  size_ = static_cast<uint8_t>(into - buffer_);
  left_in_block_ = left;
  return ended && size_ != 0 ? finish() : Status::kIncomplete;
}

FrameReceiver::Status FrameReceiver::finish() {
  const uint8_t size = static_cast<uint8_t>(size_ - 1);
  const bool whole =
      size <= kLongestReceived && left_in_block_ == 0 && size > 2 && crc16(payload(), size) == 0;
  payload_size_ = whole ? static_cast<uint8_t>(size - 2) : 0;
  size_ = left_in_block_ = 0;
  return whole ? Status::kComplete : Status::kDamaged;
}

}  // namespace looprig
