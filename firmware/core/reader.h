// Reads msgpack in any encoding of its values. Those that come with every tick go a short way.
#pragma once

#include "msgpack.h"

namespace looprig {

// Anything cut short, out of range or of another type makes finished() false for good.
class Reader {
 public:
  Reader(const uint8_t* data, uint8_t size) : next_(data), left_(size) {}

  bool finished() const { return ok_ && left_ == 0; }

  uint8_t array_size() {
    const bool is_short = left_ != 0 && (*next_ & ~msgpack::kLongestFixArray) == msgpack::kFixArray;
    return is_short ? byte() & msgpack::kLongestFixArray : aside(&Reader::long_array_size);
  }

  void field(bool& value);

  void field(uint8_t& value) {
    const bool is_short = left_ != 0 && *next_ <= msgpack::kLargestFixInt;
    value = is_short ? byte() : aside(&Reader::any_unsigned<uint8_t>);
  }

  void field(uint16_t& value) {
    value = enter(msgpack::kUint16, 2) ? get16() : aside(&Reader::any_unsigned<uint16_t>);
  }

  void field(uint32_t& value) {
    value = enter(msgpack::kUint32, 4) ? get32() : aside(&Reader::any_unsigned<uint32_t>);
  }

  void field(int32_t& value) {
    if (enter(msgpack::kUint16, 2)) {
      value = get16();
    } else if (enter(msgpack::kInt32, 4) || (fits_int32() && enter(msgpack::kUint32, 4))) {
      value = static_cast<int32_t>(get32());
    } else {
      value = aside(&Reader::any_signed);
    }
  }

  template <class Enumeration>
  void field(Enumeration& value) {
    value = static_cast<Enumeration>(unsigned_up_to(last_value(Enumeration())));
  }

  template <class T, uint8_t kCapacity>
  void field(List<T, kCapacity>& list) {
    uint8_t size = array_size();
    if (size > kCapacity) size = fail();
    list.size = size;
    for (T* item = list.items; size != 0; --size) field(*item++);
  }

 private:
  // Goes the long way with a copy. A Reader whose address is never taken stays in registers.
  template <class T>
  LOOPRIG_INLINE T aside(T (Reader::*read)()) {
    Reader copy(next_, left_);
    const T value = (copy.*read)();
    next_ = copy.next_;
    left_ = copy.left_;
    ok_ &= copy.ok_;
    return value;
  }

  // If a value of this type is next, and whole, its `bytes` are there for get16() or get32().
  LOOPRIG_INLINE bool enter(uint8_t type, uint8_t bytes) {
    if (left_ <= bytes || *next_ != type) return false;
    left_ -= 1 + bytes;
    ++next_;
    return true;
  }

  LOOPRIG_INLINE bool fits_int32() const { return left_ > 1 && next_[1] < 0x80; }

  LOOPRIG_INLINE uint16_t get16() {
    const uint8_t high = *next_++;
    return static_cast<uint16_t>(static_cast<uint16_t>(high) << 8 | *next_++);
  }

  LOOPRIG_INLINE uint32_t get32() {
    const uint16_t high = get16();
    return static_cast<uint32_t>(high) << 16 | get16();
  }

  uint8_t fail() {
    ok_ = false;
    return left_ = 0;
  }

  uint8_t byte() { return left_ == 0 ? fail() : (--left_, *next_++); }

  template <class T>
  T any_unsigned() {
    return static_cast<T>(unsigned_up_to(static_cast<T>(-1)));
  }

  LOOPRIG_APART uint8_t long_array_size();
  LOOPRIG_APART uint32_t unsigned_up_to(uint32_t highest);
  LOOPRIG_APART int32_t any_signed();
  uint32_t integer(bool& negative);
  uint32_t big_endian(uint8_t bytes, uint32_t fill);

  const uint8_t* next_;
  uint8_t left_;
  bool ok_ = true;
};

}  // namespace looprig
