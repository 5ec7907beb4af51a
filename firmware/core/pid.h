// The fallback: a fixed-point PID with anti-windup and a bumpless start.
#pragma once

#include "messages.h"
#include "wide.h"

namespace looprig {

class Pid {
 public:
  void configure(const ConfigureFallback& config);
  bool configured() const { return sensor_ != kNoChannel; }
  uint8_t sensor() const { return sensor_; }
  int32_t setpoint() const { return setpoint_; }
  // Whether more duty is meant to raise the sensor's counts. All gains have one sign.
  bool acts_directly() const { return (kp_ | ki_ | kd_) > 0; }

  // Holds `value`, or steers to its own set-point, and continues from `duty`.
  void take_over(int32_t value, uint16_t duty);
  void follow(int32_t setpoint) { setpoint_ = setpoint; }
  LOOPRIG_APART uint16_t update(int32_t value, uint16_t low, uint16_t high);

 private:
  LOOPRIG_INLINE int32_t error(int32_t value) const;
  LOOPRIG_APART void add_derivative(Wide& sum, int32_t value);

  uint8_t sensor_ = kNoChannel;
  int32_t kp_ = 0;
  int32_t ki_ = 0;
  int32_t kd_ = 0;
  int32_t filter_ = 0;
  bool has_own_setpoint_ = false;
  int32_t own_setpoint_ = 0;

  int32_t setpoint_ = 0;
  int32_t last_value_ = 0;
  // The value minus its low-pass, with kLagBits fractional bits.
  int32_t lag_ = 0;
  // Duty with kKiBits fractional bits, which is 40 bits below the full range: a slow heater's
  // integral step is 2e-7 of it.
  Wide integral_ = {0, 0};
};

}  // namespace looprig
