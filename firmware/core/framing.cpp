#include "framing.h"

#include "bytes.h"

namespace looprig {

// A frame shorter than 254 bytes has no full COBS block, so every block ends in a zero.
static_assert(kMaxFrameBytes < 254, "COBS is written for short frames");

// A block begins with its length, in the place of the zero that ended the one before.
uint8_t* seal_frame(uint8_t* frame, uint8_t* end) {
  Crc crc = {0xFF, 0xFF};
  uint8_t* block = frame;
  uint8_t* next = frame + 1;
  uint8_t length = 1;
  const auto encode = [&](uint8_t byte) __attribute__((always_inline)) {
    if (byte == 0) {
      *block = length;
      block += length;
      length = 0;
    }
    ++length;
  };
  uint8_t left = static_cast<uint8_t>(end - next);
  do {
    const uint8_t byte = take_byte(next);
    encode(byte);
    crc.add(byte);
  } while (--left);
  encode(end[0] = crc.high);
  encode(end[1] = crc.low);
  encode(end[2] = 0);
  return end + 3;
}

// Decodes, checks and copies in one pass, on copies of the state that can stay in registers.
FrameReceiver::Status FrameReceiver::feed(const uint8_t*& next, const uint8_t* end) {
  const uint8_t room = sizeof buffer_ - size_;
  uint8_t left = end - next < room ? static_cast<uint8_t>(end - next) : room;
  const uint8_t* from = next;
  uint8_t* to = buffer_ + size_;
  Crc crc = crc_;
  uint8_t to_next_block = to_next_block_;
  do {
    uint8_t byte = take_byte(from);
    if (byte == 0) break;
    if (--to_next_block == 0) {
      to_next_block = byte;
      byte = 0;
    }
    put_byte(to, byte);
    crc.add(byte);
  } while (--left);
  next = from;
  size_ = static_cast<uint8_t>(to - buffer_);
  crc_ = crc;
  to_next_block_ = to_next_block;
  if (left != 0 && size_ != 0) return finish();
  if (size_ == sizeof buffer_) {
    too_long_ = true;
    size_ = 1;
  }
  return Status::kIncomplete;
}

FrameReceiver::Status FrameReceiver::finish() {
  const bool whole =
      to_next_block_ == 1 && size_ >= kFramingBytes && !too_long_ && (crc_.high | crc_.low) == 0;
  payload_size_ = whole ? static_cast<uint8_t>(size_ + 1 - kFramingBytes) : 0;
  crc_ = first_crc();
  to_next_block_ = 1;
  size_ = 0;
  too_long_ = false;
  return whole ? Status::kComplete : Status::kDamaged;
}

}  // namespace looprig
