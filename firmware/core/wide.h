// A signed sum of 64 bits. An AVR's compiler calls its library for every operation on an int64_t.
#pragma once

#include "list.h"

namespace looprig {

struct Wide {
  LOOPRIG_APART void add_product(int32_t a, int32_t b);
  // Bits 24 to 55.
  LOOPRIG_INLINE uint32_t middle() const { return high << 8 | low >> 24; }

  uint32_t low;
  uint32_t high;
};

}  // namespace looprig
