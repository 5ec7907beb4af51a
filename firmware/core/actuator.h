// One actuator's duty: bounded, averaged over each tick, and remembered while healthy.
#pragma once

#include "messages.h"

namespace looprig {

class Actuator {
 public:
  // False unless the safe duty lies within the bounds.
  bool configure(const ConfigureActuator& config);

  uint16_t duty() const { return duty_; }
  uint16_t safe() const { return safe_; }
  uint16_t low() const { return low_; }
  uint16_t high() const { return high_; }
  void set(uint16_t duty);

  void end_step() { sum_ += duty_; }
  // Returns the mean duty over the tick.
  uint16_t end_tick(uint16_t steps, uint8_t average_shift);

  uint16_t healthy_duty() const { return static_cast<uint16_t>(average_ >> kAverageBits); }
  void forget_average() { average_ = static_cast<uint32_t>(duty_) << kAverageBits; }

 private:
  static constexpr uint8_t kAverageBits = 16;

  uint16_t safe_ = 0;
  uint16_t low_ = 0;
  uint16_t high_ = 0;
  uint16_t duty_ = 0;
  uint32_t sum_ = 0;
  uint32_t average_ = 0;
};

}  // namespace looprig
