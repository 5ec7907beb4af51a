#include "reader.h"

namespace looprig {

using namespace msgpack;

void Reader::field(bool& value) {
  const uint8_t type = byte();
  value = type == kTrue;
  if (!value && type != kFalse) fail();
}

uint8_t Reader::long_array_size() {
  const uint8_t type = byte();
  if (type != kArray16 && type != kArray32) return fail();
  const uint32_t size = big_endian(type == kArray16 ? 2 : 4, 0);
  return size > 0xFF ? fail() : static_cast<uint8_t>(size);
}

uint32_t Reader::unsigned_up_to(uint32_t highest) {
  bool negative;
  const uint32_t value = integer(negative);
  return negative || value > highest ? fail() : value;
}

int32_t Reader::any_signed() {
  bool negative;
  const int32_t value = static_cast<int32_t>(integer(negative));
  return negative == (value < 0) ? value : fail();
}

uint32_t Reader::integer(bool& negative) {
  constexpr uint32_t kAllOnes = 0xFFFFFFFFUL;
  const uint8_t type = byte();
  negative = type >= kNegativeFixInt;
  if (type <= kLargestFixInt) return type;
  if (negative) return kAllOnes << 8 | type;
  if (type < kUint8 || type > kInt64) return fail();
  negative = type >= kInt8 && left_ != 0 && (*next_ & 0x80);
  const uint32_t fill = negative ? kAllOnes : 0;
  const uint8_t bytes = static_cast<uint8_t>(1 << (type & 3));
  if (bytes < 8) return big_endian(bytes, fill);
  return big_endian(4, 0) == fill ? big_endian(4, 0) : fail();
}

uint32_t Reader::big_endian(uint8_t bytes, uint32_t fill) {
  if (left_ < bytes) return fail();
  left_ -= bytes;
  const uint8_t* next = next_;
  while (bytes--) fill = fill << 8 | *next++;
  next_ = next;
  return fill;
}

}  // namespace looprig
