// The part of msgpack that the protocol uses: integers of up to 32 bits, booleans and arrays.
#pragma once

#include "list.h"

namespace looprig {

// Anything cut short, out of range or of another type makes ok() false for good.
class Reader {
 public:
  Reader(const uint8_t* data, uint8_t size) : next_(data), end_(data + size) {}

  bool ok() const { return ok_; }
  bool finished() const { return ok_ && next_ == end_; }
  uint8_t array_size();
  void field(bool& value);
  void field(uint8_t& value);
  void field(uint16_t& value);
  void field(uint32_t& value);
  void field(int32_t& value);

  template <class Enumeration>
  void field(Enumeration& value) {
    value = static_cast<Enumeration>(unsigned_up_to(last_value(Enumeration())));
  }

  template <class T, uint8_t kCapacity>
  void field(List<T, kCapacity>& list) {
    list.size = array_size();
    if (list.size > kCapacity) list.size = fail();
    for (T& item : Span<T>{list.items, list.items + list.size}) field(item);
  }

 private:
  uint8_t fail();
  uint8_t byte();
  LOOPRIG_INLINE const uint8_t* take_if(uint8_t type, uint8_t bytes);
  uint32_t big_endian(uint8_t bytes, uint32_t fill);
  uint32_t integer(bool& negative);
  uint32_t unsigned_up_to(uint32_t highest);

  const uint8_t* next_;
  const uint8_t* end_;
  bool ok_ = true;
};

// Writes the shortest encoding. The caller's buffer must hold the longest message.
class Writer {
 public:
  explicit Writer(uint8_t* buffer) : next_(buffer) {}

  uint8_t* end() const { return next_; }
  LOOPRIG_INLINE void array(uint8_t size) { next_ = put_array(next_, size); }
  LOOPRIG_INLINE void field(bool value) { *next_++ = value ? 0xC3 : 0xC2; }
  LOOPRIG_INLINE void field(uint8_t value) { next_ = put(next_, value); }
  LOOPRIG_INLINE void field(uint16_t value) { next_ = put(next_, value); }
  LOOPRIG_INLINE void field(uint32_t value) { next_ = put(next_, value); }
  LOOPRIG_INLINE void field(int32_t value) { next_ = put(next_, value); }

  template <class Enumeration>
  LOOPRIG_INLINE void field(Enumeration value) {
    field(static_cast<uint8_t>(value));
  }

  template <class T, uint8_t kCapacity>
  LOOPRIG_INLINE void field(const List<T, kCapacity>& list) {
    array(list.size);
    for (T item : Span<const T>{list.items, list.items + list.size}) field(item);
  }

 private:
  // They take and return the position, so that it can stay in a register.
  static uint8_t* put_array(uint8_t* next, uint8_t size);
  static uint8_t* put(uint8_t* next, uint8_t value);
  static uint8_t* put(uint8_t* next, uint16_t value);
  static uint8_t* put(uint8_t* next, uint32_t value);
  static uint8_t* put(uint8_t* next, int32_t value);

  uint8_t* next_;
};

}  // namespace looprig
