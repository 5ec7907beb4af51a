// Counts an encoder's edges. It is all inline, because ports call it from an interrupt.
#pragma once

#include "list.h"

namespace looprig {

class Quadrature {
 public:
  void start(bool a, bool b) {
    phase_ = phase_of(a, b);
    lost_ = false;
  }

  // Counts up where A leads B.
  LOOPRIG_INLINE void update(bool a, bool b) {
    const uint8_t phase = phase_of(a, b);
    const uint8_t before = phase_;
    if (phase == before) return;
    phase_ = phase;
    const uint8_t turned = static_cast<uint8_t>(phase - before);
    if (!(turned & 1)) {
      lost_ = true;
    } else {
      count_ = static_cast<uint16_t>(turned & 2 ? count_ - 1 : count_ + 1);
    }
  }

  LOOPRIG_INLINE void lose() { lost_ = true; }
  bool take_lost() {
    const bool lost = lost_;
    lost_ = false;
    return lost;
  }

  // Wraps, so read it before it has moved by 32,768.
  LOOPRIG_INLINE uint16_t count() const { return count_; }

 private:
  LOOPRIG_INLINE static uint8_t phase_of(bool a, bool b) {
    return static_cast<uint8_t>(b ? 3 - a : a);
  }

  uint8_t phase_ = 0;
  uint16_t count_ = 0;
  bool lost_ = false;
};

}  // namespace looprig
