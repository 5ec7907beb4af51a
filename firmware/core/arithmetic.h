// Integer helpers that stay defined when a counter wraps.
#pragma once

#include "list.h"

namespace looprig {

template <class T>
LOOPRIG_INLINE constexpr T clamp(T value, T low, T high) {
  return value < low ? low : (value > high ? high : value);
}

constexpr int32_t wrapping_difference(uint32_t to, uint32_t from) {
  return static_cast<int32_t>(to - from);
}

constexpr uint32_t distance(uint32_t a, uint32_t b) {
  return wrapping_difference(a, b) < 0 ? b - a : a - b;
}

// An AVR shifts one bit at a time, but moves a whole byte for nothing.
LOOPRIG_INLINE uint32_t shift_right(uint32_t value, uint8_t bits) {
  return bits >= 8 ? value >> 8 >> static_cast<uint8_t>(bits - 8) : value >> bits;
}

LOOPRIG_APART inline uint16_t rounded_mean(uint32_t sum, uint16_t count) {
  return static_cast<uint16_t>((sum + count / 2) / count);
}

// Counts up and stays at the top, so that an expired time stays expired.
LOOPRIG_INLINE void count_up(uint32_t& counter) {
  if (counter != 0xFFFFFFFFUL) ++counter;
}

}  // namespace looprig
