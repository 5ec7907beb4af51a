// One sensor: its value, its limits, and whether it still answers its actuator.
#pragma once

#include "curve_table.h"

namespace looprig {

class Sensor {
 public:
  // False for a curve beyond the table, or for smoothing that would overflow.
  bool configure(const ConfigureSensor& config);
  void configure(const ConfigureResponse& response);
  void start(int32_t reading, const CurveTable& curves);
  // `steps_to_tick` is 0 at the step that ends a tick.
  void update(int32_t reading, const CurveTable& curves, uint16_t steps_to_tick);
  void zero();

  SensorKind kind() const { return kind_; }
  // Returns what the sample carries.
  int32_t end_tick();
  // What limits and set-points are compared with.
  int32_t value() const { return kind_ == SensorKind::kSpeed ? speed() : counts_; }
  bool within_limits() const { return value() >= low_ && value() <= high_; }
  uint8_t actuator() const { return actuator_; }
  bool must_respond() const { return response_steps_ != 0; }

  // Call the first on arming, and the others at every step. The duty is that of actuator().
  void begin_watching(uint16_t duty);
  Fault check_limits();
  LOOPRIG_APART bool ignores(uint16_t duty);

 private:
  int32_t speed() const { return static_cast<int32_t>(kept_); }
  LOOPRIG_INLINE int32_t counts_of(int32_t reading, const CurveTable& curves) const;
  LOOPRIG_APART void update_speed(int32_t moved);

  SensorKind kind_ = SensorKind::kAnalog;
  int32_t low_ = 0;
  int32_t high_ = 0;
  uint16_t oversample_ = 1;
  uint8_t speed_shift_ = 0;
  uint8_t first_point_ = 0;
  uint8_t points_ = 0;
  int32_t counts_ = 0;
  // The sum of an analogue sensor's readings, a position's origin, or a speed. A small board has
  // no RAM for all three.
  uint32_t kept_ = 0;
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
