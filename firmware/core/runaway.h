// Tells a fallback loop that is wired backwards from one that only has work to do.
//
// A sound loop may lose ground too: to inertia, a load, or a slow plant. But it loses it ever
// more slowly once the output pushes back. So the sensor's retreat is timed over equal legs.
#pragma once

#include "actuator.h"
#include "arithmetic.h"
#include "pid.h"
#include "sensor.h"

namespace looprig {

class RunawayWatch {
 public:
  void configure(int32_t leg) { leg_ = leg; }
  // Wires may have been moved while the rig was not armed.
  void doubt() { proven_ = false; }
  // Call when the PID takes over.
  void begin(int32_t value, uint16_t duty);
  // Call after each update of the PID.
  bool runs_away(const Pid& pid, const Sensor& sensor, const Actuator& actuator) {
    if (proven_ || leg_ <= 0) return false;
    count_up(updates_);
    const bool leg_ended = distance(sensor.value(), leg_start_) >= static_cast<uint32_t>(leg_);
    if (leg_ended && end_leg(pid, sensor, actuator)) return true;
    return legs_ >= kMostLegs && sensor.kind() != SensorKind::kPosition &&
           is_saturated(pid, sensor, actuator);
  }

 private:
  // Against a saturated output, a value without inertia has no business going this far.
  static constexpr uint8_t kMostLegs = 6;
  // A shaft may, while it brakes. After this many legs it must at least have slowed.
  static constexpr uint8_t kMostLegsOfShaft = 60;

  LOOPRIG_APART bool end_leg(const Pid& pid, const Sensor& sensor, const Actuator& actuator);
  LOOPRIG_APART bool is_saturated(const Pid& pid, const Sensor& sensor,
                                  const Actuator& actuator) const;
  void restart(int32_t value, uint16_t duty);

  int32_t leg_ = 0;
  bool proven_ = false;
  bool should_rise_ = false;
  int32_t first_value_ = 0;
  uint16_t duty_before_ = 0;
  int32_t leg_start_ = 0;
  uint8_t legs_ = 0;
  bool pushed_ = false;
  uint32_t updates_ = 0;
  // How long the first leg took that was run wholly against a push; 0 until there is one.
  uint32_t pushed_leg_updates_ = 0;
};

}  // namespace looprig
