// One sensor: its value, its limits, and whether it still answers its actuator.
#pragma once

#include "messages.h"

namespace looprig {

class Sensor {
 public:
  void configure(const ConfigureSensor& config);
  void configure(const ConfigureResponse& response);
  void start(int32_t reading);
  void update(int32_t reading);
  void zero();

  // What a sample carries.
  int32_t counts() const { return counts_; }
  // What limits and set-points are compared with.
  int32_t value() const { return kind_ == SensorKind::kSpeed ? speed_ : counts_; }
  bool within_limits() const { return value() >= low_ && value() <= high_; }
  uint8_t actuator() const { return actuator_; }

  // Call once on arming, then check() at every step, with the duty of actuator().
  void begin_watching(uint16_t duty);
  Fault check(uint16_t duty);

 private:
  bool ignores_actuator(uint16_t duty);

  SensorKind kind_ = SensorKind::kAnalog;
  int32_t low_ = 0;
  int32_t high_ = 0;
  int32_t origin_ = 0;
  int32_t counts_ = 0;
  int32_t speed_ = 0;
  uint8_t steps_outside_ = 0;

  uint8_t actuator_ = 0;
  uint16_t large_duty_change_ = 0;
  uint16_t least_change_ = 0;
  uint32_t response_steps_ = 0;
  int32_t last_moved_value_ = 0;
  uint16_t last_moved_duty_ = 0;
  uint32_t steps_ignoring_ = 0;
};

}  // namespace looprig
