// What the emulator watches: two spare registers of an AVR, at one cycle a write.
#pragma once

#include <Arduino.h>

#include "rig.h"

namespace looprig {
namespace probe {

#ifdef __AVR__

enum Moment : uint8_t { kSampling, kStepEnded, kTickEnded };

LOOPRIG_INLINE void show_mode(const Rig& rig) { GPIOR2 = static_cast<uint8_t>(rig.mode()); }
LOOPRIG_INLINE void sampling() { GPIOR1 = kSampling; }
inline void stepped(const Rig& rig) { GPIOR1 = rig.step_in_tick() == 0 ? kTickEnded : kStepEnded; }

#else

inline void show_mode(const Rig&) {}
inline void sampling() {}
inline void stepped(const Rig&) {}

#endif

}  // namespace probe
}  // namespace looprig
