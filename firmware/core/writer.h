// Writes msgpack. It is all inline, so that the position stays in a register.
#pragma once

#include "bytes.h"
#include "msgpack.h"

namespace looprig {

// Writes the shortest encoding. The caller's buffer must hold what a Sizer has counted.
class Writer {
 public:
  explicit Writer(uint8_t* buffer) : next_(buffer) {}

  uint8_t* end() const { return next_; }

  void array(uint8_t size) {
    if (size > msgpack::kLongestFixArray) return put16(msgpack::kArray16, size);
    put(msgpack::kFixArray | size);
  }

  void field(bool value) { put(value ? msgpack::kTrue : msgpack::kFalse); }

  void field(uint8_t value) {
    if (value > msgpack::kLargestFixInt) put(msgpack::kUint8);
    put(value);
  }

  void field(uint16_t value) {
    value >> 8 ? put16(msgpack::kUint16, value) : field(static_cast<uint8_t>(value));
  }

  void field(uint32_t value) {
    value >> 16 ? put32(msgpack::kUint32, value) : field(static_cast<uint16_t>(value));
  }

  void field(int32_t value) {
    if (value >= 0) return field(static_cast<uint32_t>(value));
    if (value < -32768L) return put32(msgpack::kInt32, static_cast<uint32_t>(value));
    if (value < -128) return put16(msgpack::kInt16, static_cast<uint16_t>(value));
    if (value < -32) put(msgpack::kInt8);
    put(static_cast<uint8_t>(value));
  }

  template <class Enumeration>
  void field(Enumeration value) {
    put(static_cast<uint8_t>(value));
  }

  template <class T, uint8_t kCapacity>
  void field(const List<T, kCapacity>& list) {
    array(list.size);
    const T* item = list.items;
    for (uint8_t left = list.size; left != 0; --left) field(*item++);
  }

 private:
  LOOPRIG_INLINE void put(uint8_t byte) { put_byte(next_, byte); }

  LOOPRIG_INLINE void put16(uint8_t type, uint16_t value) {
    put(type);
    put(static_cast<uint8_t>(value >> 8));
    put(static_cast<uint8_t>(value));
  }

  LOOPRIG_INLINE void put32(uint8_t type, uint32_t value) {
    put16(type, static_cast<uint16_t>(value >> 16));
    put(static_cast<uint8_t>(value >> 8));
    put(static_cast<uint8_t>(value));
  }

  uint8_t* next_;
};

// Counts the most bytes that a Writer can need for some fields.
struct Sizer {
  template <class T>
  LOOPRIG_INLINE void field(T) {
    bytes += 1 + sizeof(T);
  }

  template <class T, uint8_t kCapacity>
  LOOPRIG_INLINE void field(const List<T, kCapacity>& list) {
    static_assert(kCapacity <= msgpack::kLongestFixArray, "one byte is counted for the size");
    bytes += 1 + list.size * (1 + sizeof(T));
  }

  uint8_t bytes;
};

}  // namespace looprig
