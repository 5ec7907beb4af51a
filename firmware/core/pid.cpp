#include "pid.h"

#include "arithmetic.h"

namespace looprig {
namespace {

// These bounds keep every sum below within 64 bits for any 32-bit gains.
constexpr int32_t kLargestError = int32_t{1} << 21;
constexpr int32_t kLargestMove = int32_t{1} << 17;
constexpr int32_t kLargestLag = int32_t{1} << 29;

constexpr int64_t widen(uint16_t duty) { return static_cast<int64_t>(duty) << kKiBits; }

// Saturates just beyond any duty. An AVR compares 32 bits much faster than 64.
LOOPRIG_INLINE int32_t whole_duty(int64_t wide) {
  const int32_t upper = clamp<int32_t>(static_cast<int32_t>(wide >> 32), -1, 256);
  static_assert(kKiBits == 24, "the lower half holds one byte of the duty");
  return upper * 256 + static_cast<uint8_t>(static_cast<uint32_t>(wide) >> 24);
}

}  // namespace

void Pid::configure(const ConfigureFallback& config) {
  sensor_ = config.sensor;
  kp_ = config.kp;
  ki_ = config.ki;
  kd_ = config.kd;
  filter_ = clamp<int32_t>(config.filter, 0, int32_t{1} << kFilterBits);
  has_own_setpoint_ = config.has_setpoint;
  own_setpoint_ = config.setpoint;
}

void Pid::take_over(int32_t value, uint16_t duty) {
  setpoint_ = has_own_setpoint_ ? own_setpoint_ : value;
  last_value_ = value;
  lag_ = 0;
  // With no integral gain, a start that hid the error would hide it for good.
  integral_ = widen(duty) - (ki_ != 0 ? proportional(error(value)) : 0);
}

uint16_t Pid::update(int32_t value, uint16_t low, uint16_t high) {
  const int32_t now = error(value);
  const int64_t integral = integral_ + static_cast<int64_t>(ki_) * now;
  const int32_t output = whole_duty(kd_ != 0 ? proportional(now) + derivative(value) + integral
                                             : proportional(now) + integral);
  const bool integral_rises = (ki_ < 0) == (now < 0);
  const bool winds_up = integral_rises ? output > high : output < low;
  if (!winds_up) integral_ = integral;
  return static_cast<uint16_t>(clamp<int32_t>(output, low, high));
}

int32_t Pid::error(int32_t value) const {
  return clamp(wrapping_difference(setpoint_, value), -kLargestError, kLargestError);
}

int64_t Pid::proportional(int32_t error) const {
  return static_cast<int64_t>(kp_) * (error * (int32_t{1} << (kKiBits - kKpBits)));
}

int64_t Pid::derivative(int32_t value) {
  const int32_t moved = clamp(wrapping_difference(value, last_value_), -kLargestMove, kLargestMove);
  last_value_ = value;
  lag_ = clamp(lag_ + moved * (int32_t{1} << kLagBits), -kLargestLag, kLargestLag);
  lag_ -= static_cast<int32_t>(static_cast<int64_t>(lag_) * filter_ >> kFilterBits);
  return static_cast<int64_t>(kd_) * -lag_;
}

}  // namespace looprig
