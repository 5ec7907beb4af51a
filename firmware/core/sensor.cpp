#include "sensor.h"

#include "arithmetic.h"

namespace looprig {
namespace {

// One spike of noise must not end a run.
constexpr uint8_t kStepsToTrip = 3;
// Speed is low-passed over four steps, since one step holds only a few counts.
constexpr int32_t kSpeedSmoothing = 4;
constexpr int32_t kMostCountsPerStep = 32767;

}  // namespace

void Sensor::configure(const ConfigureSensor& config) {
  kind_ = config.kind;
  low_ = config.low;
  high_ = config.high;
}

void Sensor::configure(const ConfigureResponse& response) {
  actuator_ = response.actuator;
  large_duty_change_ = response.duty_change;
  least_change_ = response.change;
  response_steps_ = response.steps;
}

void Sensor::start(int32_t reading) { counts_ = reading; }

void Sensor::update(int32_t reading) {
  const int32_t counts = wrapping_difference(reading, origin_);
  if (kind_ == SensorKind::kSpeed) {
    const int32_t moved =
        clamp(wrapping_difference(counts, counts_), -kMostCountsPerStep, kMostCountsPerStep);
    speed_ += (moved * (int32_t{1} << kSpeedBits) - speed_) / kSpeedSmoothing;
  }
  counts_ = counts;
}

void Sensor::zero() {
  if (kind_ != SensorKind::kPosition) return;
  origin_ = static_cast<int32_t>(static_cast<uint32_t>(origin_) + static_cast<uint32_t>(counts_));
  counts_ = 0;
}

void Sensor::begin_watching(uint16_t duty) {
  steps_outside_ = 0;
  steps_ignoring_ = 0;
  last_moved_value_ = value();
  last_moved_duty_ = duty;
}

Fault Sensor::check(uint16_t duty) {
  if (within_limits()) {
    steps_outside_ = 0;
  } else if (++steps_outside_ >= kStepsToTrip) {
    return value() < low_ ? Fault::kBelowLimit : Fault::kAboveLimit;
  }
  return response_steps_ != 0 && ignores_actuator(duty) ? Fault::kDeadSensor : Fault::kNone;
}

// The duty is compared with the one at the sensor's last movement, so a plateau does not count.
bool Sensor::ignores_actuator(uint16_t duty) {
  if (distance(value(), last_moved_value_) >= least_change_) {
    last_moved_value_ = value();
    last_moved_duty_ = duty;
  }
  const bool pushed = distance(duty, last_moved_duty_) >= large_duty_change_;
  steps_ignoring_ = pushed ? steps_ignoring_ + 1 : 0;
  return steps_ignoring_ > response_steps_;
}

}  // namespace looprig
