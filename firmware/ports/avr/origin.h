// Where the counters start. The emulator finds this by its mark, and moves them near their wrap.
#pragma once

#include <avr/pgmspace.h>

namespace looprig {

struct Origin {
  char mark[8];
  uint32_t tick;
  uint32_t count;
};

extern const Origin kOrigin PROGMEM;

inline uint32_t first_tick() { return pgm_read_dword(&kOrigin.tick); }
inline uint32_t first_count() { return pgm_read_dword(&kOrigin.count); }

}  // namespace looprig
