#include "framing.h"

#include <string.h>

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
  const uint8_t* zero = static_cast<const uint8_t*>(memchr(next, 0, end - next));
  const size_t size = (zero ? zero : end) - next;
  const uint8_t room = sizeof buffer_ - size_;
  const uint8_t taken = size < room ? static_cast<uint8_t>(size) : room;
  memcpy(buffer_ + size_, next, taken);
  size_ += taken;
  next = zero ? zero + 1 : end;
  return zero && size_ != 0 ? finish() : Status::kIncomplete;
}

// Each block's first byte tells where the next begins, and stands for a zero.
FrameReceiver::Status FrameReceiver::finish() {
  const uint8_t size = static_cast<uint8_t>(size_ - 1);
  uint16_t block = 0;
  while (block <= size) {
    const uint8_t length = buffer_[block];
    buffer_[block] = 0;
    block += length;
  }
  const bool whole =
      block == size_ && size > 2 && size <= kLongestReceived && crc16(payload(), size) == 0;
  payload_size_ = whole ? static_cast<uint8_t>(size - 2) : 0;
  size_ = 0;
  return whole ? Status::kComplete : Status::kDamaged;
}

}  // namespace looprig
