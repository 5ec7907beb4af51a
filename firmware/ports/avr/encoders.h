// Counts the edges of all encoders in one interrupt, and latches the counts at each step.
#pragma once

#include "digital.h"
#include "list.h"
#include "quadrature.h"

namespace looprig {

class Encoders {
 public:
  // Counting goes on through a new configuration, so an unchanged encoder keeps its position.
  void begin_configuration(uint32_t step_ns);
  // Returns the encoder's slot, or kNoChannel.
  uint8_t add(uint8_t pin_a, uint8_t pin_b);
  void end_configuration();

  LOOPRIG_APART int32_t read(uint8_t slot);
  LOOPRIG_APART bool take_lost(uint8_t slot);

  // The two interrupts.
  LOOPRIG_INLINE void on_edge() {
    Encoder* encoder = encoders_;
    uint8_t left = count_;
    do {
      encoder->counter.update(encoder->a.read(), encoder->b.read());
      ++encoder;
    } while (--left);
    // Edges faster than the budget would starve everything else, the safety checks included.
    if (--edges_left_ != 0) return;
    PCICR = EIMSK = 0;
    for (Encoder& each : encoders_) each.counter.lose();
  }

  // A board that is `behind` with its steps has no cycles for edges at all.
  LOOPRIG_INLINE void on_step(bool behind) {
    if (count_ == 0) return;
    Encoder* encoder = encoders_;
    for (uint8_t left = count_; left > 0; --left, ++encoder) {
      encoder->latched = encoder->counter.count();
    }
    edges_left_ = behind ? 1 : edges_per_step_;
    PCICR = interrupts_.pin_change;
    EIMSK = interrupts_.external;
  }

 private:
  struct Encoder {
    DigitalPin a;
    DigitalPin b;
    Quadrature counter;
    uint16_t latched = 0;
    // Its low half mirrors `latched`.
    uint32_t total = 0;
    bool is_new = false;
  };

  struct Interrupts {
    uint8_t pin_change;
    uint8_t external;
    uint8_t pin_change_masks[3];
  };

  bool listen_to(uint8_t pin);

  Encoder encoders_[kMaxSensors];
  uint8_t count_ = 0;
  uint8_t added_ = 0;
  uint8_t edges_per_step_ = 0;
  uint8_t edges_left_ = 0;
  Interrupts interrupts_ = {};
  Interrupts wanted_ = {};
};

}  // namespace looprig
