#include "pid.h"

#include "arithmetic.h"

namespace looprig {
namespace {

// These bounds keep every sum below within 64 bits for any 32-bit gains.
constexpr int32_t kLargestError = int32_t{1} << 21;
constexpr int32_t kLargestMove = int32_t{1} << 17;
constexpr int32_t kLargestLag = int32_t{1} << 29;

static_assert(kKiBits == 24 && kFilterBits == 24, "Wide::middle() drops the fractional bits");

LOOPRIG_INLINE bool is_negative(uint32_t bits) { return static_cast<uint8_t>(bits >> 24) & 0x80; }

// So that its product with kp has the fractional bits of the integral.
constexpr int32_t scaled_for_kp(int32_t error) {
  return error * (int32_t{1} << (kKiBits - kKpBits));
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
  integral_ = {uint32_t{duty} << kKiBits, uint32_t{duty} >> (32 - kKiBits)};
  // With no integral gain, a start that hid the error would hide it for good.
  if (ki_ != 0) integral_.add_product(kp_, scaled_for_kp(-error(value)));
}

uint16_t Pid::update(int32_t value, uint16_t low, uint16_t high) {
  const int32_t now = error(value);
  // An AVR would copy a whole Wide in a loop.
  Wide integral = {integral_.low, integral_.high};
  integral.add_product(ki_, now);
  Wide sum = {integral.low, integral.high};
  sum.add_product(kp_, scaled_for_kp(now));
  if (kd_ != 0) add_derivative(sum, value);

  // A sum that is no duty at all is below or above the bounds by its sign.
  const bool is_duty = sum.high < 256;
  const uint16_t duty = static_cast<uint16_t>(sum.middle());
  const bool below = is_duty ? duty < low : is_negative(sum.high);
  const bool above = is_duty ? duty > high : !below;
  const bool integral_falls = is_negative(ki_ ^ now);
  const bool winds_up = integral_falls ? below : above;
  if (!winds_up) {
    integral_.low = integral.low;
    integral_.high = integral.high;
  }
  return below ? low : (above ? high : duty);
}

int32_t Pid::error(int32_t value) const {
  return clamp(wrapping_difference(setpoint_, value), -kLargestError, kLargestError);
}

void Pid::add_derivative(Wide& sum, int32_t value) {
  const int32_t moved = clamp(wrapping_difference(value, last_value_), -kLargestMove, kLargestMove);
  last_value_ = value;
  lag_ = clamp(lag_ + moved * (int32_t{1} << kLagBits), -kLargestLag, kLargestLag);
  Wide decay = {0, 0};
  decay.add_product(lag_, filter_);
  lag_ -= static_cast<int32_t>(decay.middle());
  sum.add_product(kd_, -lag_);
}

}  // namespace looprig
