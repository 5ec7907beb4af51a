#include "msgpack.h"

namespace looprig {
namespace {

constexpr uint8_t kFixArray = 0x90;
constexpr uint8_t kFalse = 0xC2;
constexpr uint8_t kTrue = 0xC3;
constexpr uint8_t kUint8 = 0xCC;
constexpr uint8_t kUint16 = 0xCD;
constexpr uint8_t kUint32 = 0xCE;
constexpr uint8_t kInt8 = 0xD0;
constexpr uint8_t kInt16 = 0xD1;
constexpr uint8_t kInt32 = 0xD2;
constexpr uint8_t kInt64 = 0xD3;
constexpr uint8_t kArray16 = 0xDC;
constexpr uint8_t kArray32 = 0xDD;
constexpr uint8_t kNegativeFixInt = 0xE0;
constexpr uint32_t kAllOnes = 0xFFFFFFFFUL;

LOOPRIG_INLINE uint8_t* put16(uint8_t* next, uint8_t type, uint16_t value) {
  next[0] = type;
  next[1] = static_cast<uint8_t>(value >> 8);
  next[2] = static_cast<uint8_t>(value);
  return next + 3;
}

LOOPRIG_INLINE uint8_t* put32(uint8_t* next, uint8_t type, uint32_t value) {
  put16(next, type, static_cast<uint16_t>(value >> 16));
  next[3] = static_cast<uint8_t>(value >> 8);
  next[4] = static_cast<uint8_t>(value);
  return next + 5;
}

LOOPRIG_INLINE uint16_t get16(const uint8_t* bytes) {
  return static_cast<uint16_t>(static_cast<uint16_t>(bytes[0]) << 8 | bytes[1]);
}

}  // namespace

uint8_t Reader::fail() {
  ok_ = false;
  next_ = end_;
  return 0;
}

uint8_t Reader::byte() { return next_ == end_ ? fail() : *next_++; }

uint32_t Reader::big_endian(uint8_t bytes, uint32_t fill) {
  while (bytes--) fill = fill << 8 | byte();
  return fill;
}

uint32_t Reader::integer(bool& negative) {
  const uint8_t type = byte();
  negative = type >= kNegativeFixInt;
  if (type < 0x80) return type;
  if (negative) return kAllOnes << 8 | type;
  if (type < kUint8 || type > kInt64) return fail();
  negative = type >= kInt8 && next_ != end_ && (*next_ & 0x80);
  const uint32_t fill = negative ? kAllOnes : 0;
  const uint8_t bytes = static_cast<uint8_t>(1 << (type & 3));
  if (bytes < 8) return big_endian(bytes, fill);
  return big_endian(4, 0) == fill ? big_endian(4, 0) : fail();
}

uint32_t Reader::unsigned_up_to(uint32_t highest) {
  bool negative;
  const uint32_t value = integer(negative);
  return negative || value > highest ? fail() : value;
}

// The encodings that come with every tick go this short way. Null where another is next.
const uint8_t* Reader::take_if(uint8_t type, uint8_t bytes) {
  const uint8_t* next = next_;
  if (end_ - next <= bytes || *next != type) return nullptr;
  next_ = next + 1 + bytes;
  return next + 1;
}

void Reader::field(uint8_t& value) {
  const bool is_short = next_ != end_ && *next_ < 0x80;
  value = is_short ? *next_++ : static_cast<uint8_t>(unsigned_up_to(0xFF));
}

void Reader::field(uint16_t& value) {
  const uint8_t* bytes = take_if(kUint16, 2);
  value = bytes ? get16(bytes) : static_cast<uint16_t>(unsigned_up_to(0xFFFF));
}

void Reader::field(uint32_t& value) {
  const uint8_t* bytes = take_if(kUint32, 4);
  value = bytes ? static_cast<uint32_t>(get16(bytes)) << 16 | get16(bytes + 2)
                : unsigned_up_to(kAllOnes);
}

void Reader::field(int32_t& value) {
  if (const uint8_t* bytes = take_if(kUint16, 2)) {
    value = get16(bytes);
    return;
  }
  bool negative;
  value = static_cast<int32_t>(integer(negative));
  if (negative != (value < 0)) value = fail();
}

void Reader::field(bool& value) {
  const uint8_t type = byte();
  value = type == kTrue;
  if (!value && type != kFalse) fail();
}

uint8_t Reader::array_size() {
  const uint8_t type = byte();
  if ((type & 0xF0) == kFixArray) return type & 0x0F;
  if (type != kArray16 && type != kArray32) return fail();
  const uint32_t size = big_endian(type == kArray16 ? 2 : 4, 0);
  return size > 0xFF ? fail() : static_cast<uint8_t>(size);
}

uint8_t* Writer::put_array(uint8_t* next, uint8_t size) {
  if (size > 0x0F) return put16(next, kArray16, size);
  *next++ = kFixArray | size;
  return next;
}

uint8_t* Writer::put(uint8_t* next, uint8_t value) {
  if (value >= 0x80) *next++ = kUint8;
  *next++ = value;
  return next;
}

uint8_t* Writer::put(uint8_t* next, uint16_t value) {
  return value > 0xFF ? put16(next, kUint16, value) : put(next, static_cast<uint8_t>(value));
}

uint8_t* Writer::put(uint8_t* next, uint32_t value) {
  return value > 0xFFFF ? put32(next, kUint32, value) : put(next, static_cast<uint16_t>(value));
}

uint8_t* Writer::put(uint8_t* next, int32_t value) {
  if (value >= 0) return put(next, static_cast<uint32_t>(value));
  if (value < -32768L) return put32(next, kInt32, static_cast<uint32_t>(value));
  if (value < -128) return put16(next, kInt16, static_cast<uint16_t>(value));
  if (value < -32) *next++ = kInt8;
  *next++ = static_cast<uint8_t>(value);
  return next;
}

}  // namespace looprig
