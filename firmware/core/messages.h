// Generated from looprig_protocol/serial/messages.py by `make generate`. Do not edit.
// clang-format off
#pragma once

#include "list.h"

namespace looprig {

constexpr uint8_t kProtocolVersion = 1;
constexpr uint16_t kFullDuty = 65520;
constexpr uint8_t kNoPin = 255;
constexpr uint8_t kNoChannel = 255;
constexpr uint8_t kMaxDelayTicks = 31;
constexpr uint8_t kMaxFrameBytes = 96;
constexpr uint8_t kKpBits = 16;
constexpr uint8_t kKiBits = 24;
constexpr uint8_t kLagBits = 12;
constexpr uint8_t kFilterBits = 24;
constexpr uint8_t kSpeedBits = 12;
constexpr uint8_t kNoAge = 255;

enum class Mode : uint8_t {
  kSafe = 0,
  kFallback = 1,
  kControl = 2,
  kFault = 3,
};
constexpr uint8_t last_value(Mode) { return 3; }

enum class Fault : uint8_t {
  kNone = 0,
  kBelowLimit = 1,
  kAboveLimit = 2,
  kDeadSensor = 3,
  kHostSilent = 4,
  kEmergencyStop = 5,
  kLostCounts = 6,
  kWrongSign = 7,
  kStored = 8,
};
constexpr uint8_t last_value(Fault) { return 8; }

enum class Result : uint8_t {
  kDone = 0,
  kWrongMode = 1,
  kBadConfiguration = 2,
  kExpired = 3,
  kOutsideLimits = 4,
  kEmergencyStop = 5,
};
constexpr uint8_t last_value(Result) { return 5; }

enum class BoardModel : uint8_t {
  kNative = 0,
  kUno = 1,
  kNano = 2,
  kMega = 3,
  kLeonardo = 4,
  kGeneric = 5,
};
constexpr uint8_t last_value(BoardModel) { return 5; }

enum class SensorKind : uint8_t {
  kAnalog = 0,
  kPosition = 1,
  kSpeed = 2,
};
constexpr uint8_t last_value(SensorKind) { return 2; }

enum class AdcReference : uint8_t {
  kSupply = 0,
  kExternal = 1,
  kInternal = 2,
};
constexpr uint8_t last_value(AdcReference) { return 2; }

// Opens a connection. The board ignores every later frame that has another token.
struct Hello {
  static constexpr uint8_t kTag = 1;
  static constexpr uint8_t kFields = 2;
  uint16_t token;
  uint8_t version;
  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {
    visitor.field(token);
    visitor.field(version);
  }
};

// Releases the outputs and begins a configuration. A step is at most 1 ms.
struct Configure {
  static constexpr uint8_t kTag = 2;
  static constexpr uint8_t kFields = 14;
  uint16_t token;
  uint8_t sequence;
  uint32_t step_ns;
  uint16_t steps_per_tick;
  uint8_t steps_per_pid;
  uint8_t delay_ticks;
  uint16_t fresh_ticks;
  uint32_t hold_steps;
  uint32_t timeout_steps;
  uint8_t average_shift;
  uint8_t sensors;
  uint8_t actuators;
  AdcReference adc_reference;
  uint8_t emergency_stop_pin;
  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {
    visitor.field(token);
    visitor.field(sequence);
    visitor.field(step_ns);
    visitor.field(steps_per_tick);
    visitor.field(steps_per_pid);
    visitor.field(delay_ticks);
    visitor.field(fresh_ticks);
    visitor.field(hold_steps);
    visitor.field(timeout_steps);
    visitor.field(average_shift);
    visitor.field(sensors);
    visitor.field(actuators);
    visitor.field(adc_reference);
    visitor.field(emergency_stop_pin);
  }
};

// One sensor. Its limits are in its own counts, and apply where they are not the extremes. A
// sample is the mean of the tick's last `oversample` steps. A speed is low-passed over
// 2^`speed_shift` steps. Its curve, if any, is `points` of the curve table from `first_point`.
struct ConfigureSensor {
  static constexpr uint8_t kTag = 3;
  static constexpr uint8_t kFields = 12;
  uint16_t token;
  uint8_t sequence;
  uint8_t index;
  SensorKind kind;
  uint8_t pin;
  uint8_t second_pin;
  int32_t low;
  int32_t high;
  uint16_t oversample;
  uint8_t speed_shift;
  uint8_t first_point;
  uint8_t points;
  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {
    visitor.field(token);
    visitor.field(sequence);
    visitor.field(index);
    visitor.field(kind);
    visitor.field(pin);
    visitor.field(second_pin);
    visitor.field(low);
    visitor.field(high);
    visitor.field(oversample);
    visitor.field(speed_shift);
    visitor.field(first_point);
    visitor.field(points);
  }
};

// The sensor is dead if it moves less than `change` for `steps` after a `duty_change`.
struct ConfigureResponse {
  static constexpr uint8_t kTag = 4;
  static constexpr uint8_t kFields = 7;
  uint16_t token;
  uint8_t sequence;
  uint8_t index;
  uint8_t actuator;
  uint16_t duty_change;
  uint16_t change;
  uint32_t steps;
  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {
    visitor.field(token);
    visitor.field(sequence);
    visitor.field(index);
    visitor.field(actuator);
    visitor.field(duty_change);
    visitor.field(change);
    visitor.field(steps);
  }
};

// One actuator. Its duty stays within `low` and `high`. With a `forward_pin` or a
// `reverse_pwm_pin` it is an H-bridge, and off at half duty. With `window_steps`, `pin` is
// switched once in each window.
struct ConfigureActuator {
  static constexpr uint8_t kTag = 5;
  static constexpr uint8_t kFields = 14;
  uint16_t token;
  uint8_t sequence;
  uint8_t index;
  uint8_t pin;
  uint16_t safe;
  uint16_t low;
  uint16_t high;
  uint32_t pwm_hz;
  uint16_t window_steps;
  bool invert;
  uint8_t forward_pin;
  uint8_t reverse_pin;
  uint8_t reverse_pwm_pin;
  uint8_t enable_pin;
  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {
    visitor.field(token);
    visitor.field(sequence);
    visitor.field(index);
    visitor.field(pin);
    visitor.field(safe);
    visitor.field(low);
    visitor.field(high);
    visitor.field(pwm_hz);
    visitor.field(window_steps);
    visitor.field(invert);
    visitor.field(forward_pin);
    visitor.field(reverse_pin);
    visitor.field(reverse_pwm_pin);
    visitor.field(enable_pin);
  }
};

// One actuator's PID. Gains are in duty per count; `kd` acts on value minus its low-pass. The
// wrong-sign watch times the sensor over distances of `runaway_leg`; 0 turns it off.
struct ConfigureFallback {
  static constexpr uint8_t kTag = 6;
  static constexpr uint8_t kFields = 11;
  uint16_t token;
  uint8_t sequence;
  uint8_t index;
  uint8_t sensor;
  int32_t kp;
  int32_t ki;
  int32_t kd;
  int32_t filter;
  bool has_setpoint;
  int32_t setpoint;
  int32_t runaway_leg;
  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {
    visitor.field(token);
    visitor.field(sequence);
    visitor.field(index);
    visitor.field(sensor);
    visitor.field(kp);
    visitor.field(ki);
    visitor.field(kd);
    visitor.field(filter);
    visitor.field(has_setpoint);
    visitor.field(setpoint);
    visitor.field(runaway_leg);
  }
};

// One point of the curve table: from a converter's reading to a sensor's counts.
struct ConfigurePoint {
  static constexpr uint8_t kTag = 17;
  static constexpr uint8_t kFields = 5;
  uint16_t token;
  uint8_t sequence;
  uint8_t index;
  uint16_t reading;
  uint16_t counts;
  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {
    visitor.field(token);
    visitor.field(sequence);
    visitor.field(index);
    visitor.field(reading);
    visitor.field(counts);
  }
};

// Ends the configuration, drives the safe values and starts the clock.
struct Start {
  static constexpr uint8_t kTag = 7;
  static constexpr uint8_t kFields = 3;
  uint16_t token;
  uint8_t sequence;
  uint32_t checksum;
  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {
    visitor.field(token);
    visitor.field(sequence);
    visitor.field(checksum);
  }
};

// From safe to fallback, unless the request was held up past `last_tick`.
struct Arm {
  static constexpr uint8_t kTag = 8;
  static constexpr uint8_t kFields = 3;
  uint16_t token;
  uint8_t sequence;
  uint32_t last_tick;
  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {
    visitor.field(token);
    visitor.field(sequence);
    visitor.field(last_tick);
  }
};

// To the safe values at once. Obeyed whatever its token.
struct Stop {
  static constexpr uint8_t kTag = 9;
  static constexpr uint8_t kFields = 2;
  uint16_t token;
  uint8_t sequence;
  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {
    visitor.field(token);
    visitor.field(sequence);
  }
};

// From fault to safe.
struct Clear {
  static constexpr uint8_t kTag = 10;
  static constexpr uint8_t kFields = 2;
  uint16_t token;
  uint8_t sequence;
  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {
    visitor.field(token);
    visitor.field(sequence);
  }
};

// Latches a fault that the daemon stored before a reset.
struct Trip {
  static constexpr uint8_t kTag = 11;
  static constexpr uint8_t kFields = 2;
  uint16_t token;
  uint8_t sequence;
  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {
    visitor.field(token);
    visitor.field(sequence);
  }
};

// Makes an encoder's present position count zero. Not while armed.
struct Zero {
  static constexpr uint8_t kTag = 12;
  static constexpr uint8_t kFields = 3;
  uint16_t token;
  uint8_t sequence;
  uint8_t index;
  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {
    visitor.field(token);
    visitor.field(sequence);
    visitor.field(index);
  }
};

// From control to fallback. If `faulted`, the PID starts from earlier, healthy outputs.
struct Release {
  static constexpr uint8_t kTag = 13;
  static constexpr uint8_t kFields = 3;
  uint16_t token;
  uint8_t sequence;
  bool faulted;
  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {
    visitor.field(token);
    visitor.field(sequence);
    visitor.field(faulted);
  }
};

// Answers sample `tick` with the duties for tick + delay_ticks.
struct Command {
  static constexpr uint8_t kTag = 14;
  static constexpr uint8_t kFields = 3;
  uint16_t token;
  uint32_t tick;
  List<uint16_t, kMaxActuators> duties;
  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {
    visitor.field(token);
    visitor.field(tick);
    visitor.field(duties);
  }
};

// Answers sample `tick` with one set-point for each actuator's PID, or none to hold.
struct Follow {
  static constexpr uint8_t kTag = 15;
  static constexpr uint8_t kFields = 3;
  uint16_t token;
  uint32_t tick;
  List<int32_t, kMaxActuators> setpoints;
  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {
    visitor.field(token);
    visitor.field(tick);
    visitor.field(setpoints);
  }
};

// Asks a lock-step simulator for 0 or 1 ticks. A board ignores it.
struct Advance {
  static constexpr uint8_t kTag = 16;
  static constexpr uint8_t kFields = 1;
  uint8_t ticks;
  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {
    visitor.field(ticks);
  }
};

// Answers Hello; sent with token 0 at boot. `checksum` is 0 until a rig is configured.
struct Welcome {
  static constexpr uint8_t kTag = 32;
  static constexpr uint8_t kFields = 7;
  uint16_t token;
  uint8_t version;
  BoardModel model;
  uint8_t max_sensors;
  uint8_t max_actuators;
  uint32_t checksum;
  Mode mode;
  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {
    visitor.field(token);
    visitor.field(version);
    visitor.field(model);
    visitor.field(max_sensors);
    visitor.field(max_actuators);
    visitor.field(checksum);
    visitor.field(mode);
  }
};

// Answers a request. `channel` is the sensor that made the board refuse, if any.
struct Ack {
  static constexpr uint8_t kTag = 33;
  static constexpr uint8_t kFields = 5;
  uint16_t token;
  uint8_t sequence;
  Result result;
  uint8_t channel;
  Mode mode;
  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {
    visitor.field(token);
    visitor.field(sequence);
    visitor.field(result);
    visitor.field(channel);
    visitor.field(mode);
  }
};

// One tick. `age` is the most ticks that an answer took since the last sample, or 255. `late` and
// `damaged` count rejected commands and frames, and wrap. `applied` holds the mean duties over the
// tick just ended.
struct Sample {
  static constexpr uint8_t kTag = 34;
  static constexpr uint8_t kFields = 8;
  uint16_t token;
  uint32_t tick;
  Mode mode;
  uint8_t age;
  uint8_t late;
  uint8_t damaged;
  List<int32_t, kMaxSensors> sensors;
  List<uint16_t, kMaxActuators> applied;
  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {
    visitor.field(token);
    visitor.field(tick);
    visitor.field(mode);
    visitor.field(age);
    visitor.field(late);
    visitor.field(damaged);
    visitor.field(sensors);
    visitor.field(applied);
  }
};

// The mode changed. While a fault is latched it is repeated, each tick or each 8 steps.
struct Event {
  static constexpr uint8_t kTag = 35;
  static constexpr uint8_t kFields = 5;
  uint16_t token;
  uint32_t tick;
  Mode mode;
  Fault fault;
  uint8_t channel;
  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {
    visitor.field(token);
    visitor.field(tick);
    visitor.field(mode);
    visitor.field(fault);
    visitor.field(channel);
  }
};

// A lock-step simulator has run the ticks that were asked for, and sent all they gave.
struct Advanced {
  static constexpr uint8_t kTag = 36;
  static constexpr uint8_t kFields = 1;
  uint8_t ticks;
  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {
    visitor.field(ticks);
  }
};

}  // namespace looprig
