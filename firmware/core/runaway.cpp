#include "runaway.h"

#include "arithmetic.h"

namespace looprig {
namespace {

// Against a saturated output, a value without inertia has no business going this far.
constexpr uint8_t kMostLegs = 6;
// A shaft may, while it brakes. After this many legs it must at least have slowed.
constexpr uint8_t kMostLegsOfShaft = 60;

}  // namespace

void RunawayWatch::begin(int32_t value, uint16_t duty) {
  first_value_ = value;
  restart(value, duty);
}

void RunawayWatch::restart(int32_t value, uint16_t duty) {
  leg_start_ = value;
  duty_before_ = duty;
  legs_ = 0;
  pushed_ = false;
  updates_ = pushed_leg_updates_ = 0;
}

bool RunawayWatch::judge(const Pid& pid, const Sensor& sensor, const Actuator& actuator) {
  const int32_t value = sensor.value();
  const uint16_t duty = actuator.duty();
  const uint32_t leg = static_cast<uint32_t>(leg_);
  // Only a loop with the right sign follows its set-point to another place.
  if (distance(pid.setpoint(), value) < leg && distance(value, first_value_) / 2 >= leg) {
    proven_ = true;
    return false;
  }

  const bool should_rise = wrapping_difference(pid.setpoint(), value) > 0;
  const bool leg_ended = distance(value, leg_start_) >= leg;
  const bool rose = wrapping_difference(value, leg_start_) > 0;
  if (should_rise != should_rise_ || (leg_ended && rose == should_rise)) {
    should_rise_ = should_rise;
    restart(value, duty);
    return false;
  }

  count_up(updates_);
  const bool pushes_up = should_rise == pid.acts_directly();
  // A heater that is off does not push, however much too warm its rig becomes.
  const bool saturated =
      duty == (pushes_up ? actuator.high() : actuator.low()) && duty != actuator.safe();
  const bool is_shaft = sensor.kind() == SensorKind::kPosition;
  if (!leg_ended) return saturated && !is_shaft && legs_ >= kMostLegs;

  const uint32_t took = updates_;
  const uint32_t took_before = pushed_leg_updates_;
  if (pushed_ && took_before == 0) pushed_leg_updates_ = took;
  const uint16_t hard_push = static_cast<uint16_t>(actuator.high() - actuator.low()) / 4;
  const int32_t change = static_cast<int32_t>(duty) - duty_before_;
  pushed_ = saturated || (pushes_up ? change : -change) >= hard_push;
  leg_start_ = value;
  updates_ = 0;
  if (legs_ < kMostLegsOfShaft) ++legs_;
  const bool sped_up = took < took_before && took_before - took > took / 8 + 1;
  const bool never_slowed = legs_ == kMostLegsOfShaft && took <= took_before + 1;
  return pushed_ && (sped_up || never_slowed);
}

}  // namespace looprig
