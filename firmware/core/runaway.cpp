#include "runaway.h"

namespace looprig {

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

// A heater that is off does not push, however much too warm its rig becomes.
bool RunawayWatch::is_saturated(const Pid& pid, const Sensor& sensor,
                                const Actuator& actuator) const {
  const bool should_rise = wrapping_difference(pid.setpoint(), sensor.value()) > 0;
  const uint16_t bound = should_rise_ == pid.acts_directly() ? actuator.high() : actuator.low();
  return should_rise == should_rise_ && actuator.duty() == bound && bound != actuator.safe();
}

bool RunawayWatch::end_leg(const Pid& pid, const Sensor& sensor, const Actuator& actuator) {
  const int32_t value = sensor.value();
  const uint32_t leg = static_cast<uint32_t>(leg_);
  // Only a loop with the right sign follows its set-point to another place.
  proven_ = distance(pid.setpoint(), value) < leg && distance(value, first_value_) / 2 >= leg;
  const bool should_rise = wrapping_difference(pid.setpoint(), value) > 0;
  const bool rose = wrapping_difference(value, leg_start_) > 0;
  const bool turned = legs_ > 0 && should_rise != should_rise_;
  should_rise_ = should_rise;
  if (proven_ || turned || rose == should_rise) {
    restart(value, actuator.duty());
    return false;
  }

  const uint32_t took = updates_;
  const uint32_t took_before = pushed_leg_updates_;
  if (pushed_ && took_before == 0) pushed_leg_updates_ = took;
  const uint16_t hard_push = static_cast<uint16_t>(actuator.high() - actuator.low()) / 4;
  const int32_t change = static_cast<int32_t>(actuator.duty()) - duty_before_;
  const int32_t push = should_rise == pid.acts_directly() ? change : -change;
  pushed_ = push >= hard_push || is_saturated(pid, sensor, actuator);
  leg_start_ = value;
  updates_ = 0;
  if (legs_ < kMostLegsOfShaft) ++legs_;
  const bool sped_up = took < took_before && took_before - took > took / 8 + 1;
  const bool never_slowed = legs_ == kMostLegsOfShaft && took <= took_before + 1;
  return pushed_ && (sped_up || never_slowed);
}

}  // namespace looprig
