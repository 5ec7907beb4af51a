#include "sensor.h"

#include "arithmetic.h"
#include "renew.h"

namespace looprig {
namespace {

// One spike of noise must not end a run.
constexpr uint8_t kStepsToTrip = 3;
constexpr int32_t kMostCountsPerStep = 32767;

}  // namespace

bool Sensor::configure(const ConfigureSensor& config) {
  if (config.first_point + config.points > kMaxCurvePoints || config.speed_shift > kSpeedBits) {
    return false;
  }
  // An encoder keeps its zero when the rig is configured anew.
  const bool keeps_zero = kind_ == SensorKind::kPosition && config.kind == kind_;
  const uint32_t origin = keeps_zero ? kept_ : 0;
  renew(*this);
  kept_ = origin;
  kind_ = config.kind;
  oversample_ = kind_ == SensorKind::kAnalog ? config.oversample : 1;
  speed_shift_ = config.speed_shift;
  first_point_ = config.first_point;
  points_ = config.points;
  low_ = config.low;
  high_ = config.high;
  return true;
}

void Sensor::configure(const ConfigureResponse& response) {
  actuator_ = response.actuator;
  large_duty_change_ = response.duty_change;
  least_change_ = response.change;
  response_steps_ = response.steps;
}

void Sensor::start(int32_t reading, const CurveTable& curves) {
  counts_ = counts_of(reading, curves);
}

int32_t Sensor::counts_of(int32_t reading, const CurveTable& curves) const {
  if (kind_ == SensorKind::kPosition) return wrapping_difference(reading, kept_);
  if (points_ == 0) return reading;
  return curves.convert(first_point_, points_, static_cast<uint16_t>(reading));
}

void Sensor::update(int32_t reading, const CurveTable& curves, uint16_t steps_to_tick) {
  const int32_t counts = counts_of(reading, curves);
  if (kind_ == SensorKind::kSpeed) update_speed(wrapping_difference(counts, counts_));
  if (oversample_ > 1 && steps_to_tick < oversample_) kept_ += static_cast<uint16_t>(counts);
  counts_ = counts;
}

// One step holds only a few counts, hence the low-pass. It rounds towards its input, so that a
// shaft at rest reads exactly 0.
void Sensor::update_speed(int32_t moved) {
  const int32_t latest = clamp(moved, -kMostCountsPerStep, kMostCountsPerStep);
  const int32_t gap = latest * (int32_t{1} << kSpeedBits) - speed();
  kept_ += static_cast<uint32_t>(gap > 0 ? -(-gap >> speed_shift_) : gap >> speed_shift_);
}

int32_t Sensor::end_tick() {
  if (oversample_ <= 1) return counts_;
  const uint16_t mean = rounded_mean(kept_, oversample_);
  kept_ = 0;
  return mean;
}

void Sensor::zero() {
  if (kind_ != SensorKind::kPosition) return;
  kept_ += static_cast<uint32_t>(counts_);
  counts_ = 0;
}

void Sensor::begin_watching(uint16_t duty) {
  steps_outside_ = 0;
  steps_ignoring_ = 0;
  last_moved_value_ = value();
  last_moved_duty_ = duty;
}

Fault Sensor::check_limits() {
  if (within_limits()) {
    steps_outside_ = 0;
  } else if (++steps_outside_ >= kStepsToTrip) {
    return value() < low_ ? Fault::kBelowLimit : Fault::kAboveLimit;
  }
  return Fault::kNone;
}

// The duty is compared with the one at the sensor's last movement, so a plateau does not count.
bool Sensor::ignores(uint16_t duty) {
  if (distance(value(), last_moved_value_) >= least_change_) {
    last_moved_value_ = value();
    last_moved_duty_ = duty;
  }
  const bool pushed = distance(duty, last_moved_duty_) >= large_duty_change_;
  steps_ignoring_ = pushed ? steps_ignoring_ + 1 : 0;
  return steps_ignoring_ > response_steps_;
}

}  // namespace looprig
