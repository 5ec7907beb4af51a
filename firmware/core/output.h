// From one actuator's duty to its pins: plain PWM, an H-bridge, or a relay's slow window.
#pragma once

#include "port.h"

namespace looprig {

class Output {
 public:
  bool open(Port& port, const ConfigureActuator& config);
  void write(Port& port, uint16_t duty);
  void enable(Port& port, bool armed) const;
  // Call at every step, after any write.
  void step(Port& port, uint16_t duty) {
    if (window_steps_ != 0) step_window(port, duty);
  }

 private:
  enum class Direction : uint8_t { kUnknown, kForward, kReverse };

  LOOPRIG_APART void write_bridge(Port& port, uint16_t duty);
  LOOPRIG_INLINE void write_level(Port& port, uint8_t pin, uint16_t level) const;
  LOOPRIG_APART void step_window(Port& port, uint16_t duty);
  LOOPRIG_APART void write_window(Port& port, uint16_t duty);

  uint8_t pin_ = kNoPin;
  uint8_t forward_pin_ = kNoPin;
  uint8_t reverse_pin_ = kNoPin;
  uint8_t reverse_pwm_pin_ = kNoPin;
  uint8_t enable_pin_ = kNoPin;
  bool invert_ = false;
  Direction direction_ = Direction::kUnknown;
  uint16_t window_steps_ = 0;
  uint16_t step_in_window_ = 0;
  bool relay_on_ = false;
};

}  // namespace looprig
