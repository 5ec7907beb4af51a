// Hardware PWM, at the finest resolution that each timer has at the asked frequency.
#pragma once

#include "digital.h"

namespace looprig {

class Pwm {
 public:
  // Disconnects every timer from its pins.
  void close_all();
  // `step_counts` is the step timer's period.
  bool open(uint8_t pin, uint32_t hz, uint16_t step_counts);
  void write(uint8_t pin, uint16_t level);

 private:
#ifdef __AVR_ATmega2560__
  static constexpr uint8_t kChannels = 13;
#else
  static constexpr uint8_t kChannels = 5;
#endif

  struct Channel {
    uint8_t pin;
    // The address of the timer's first control register, and how far on the channel's compare is.
    uint16_t control;
    uint8_t compare;
    uint8_t connect_mask;
    bool driven;
    uint16_t period;
  };

  Channel channels_[kChannels] = {};
  uint8_t count_ = 0;
};

}  // namespace looprig
