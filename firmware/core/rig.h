// The rig as the board runs it: the clock, the four modes, and who may move an output.
#pragma once

#include "actuator.h"
#include "command_queue.h"
#include "output.h"
#include "pid.h"
#include "port.h"
#include "runaway.h"
#include "sensor.h"

namespace looprig {

class Rig {
 public:
  Rig(Port& port, uint32_t first_tick) : port_(port), tick_(first_tick) {}

  Result handle(const Configure& request);
  Result handle(const ConfigurePoint& request);
  Result handle(const ConfigureSensor& request);
  Result handle(const ConfigureResponse& request);
  Result handle(const ConfigureActuator& request);
  Result handle(const ConfigureFallback& request);
  Result handle(const Start& request);

  Result handle(const Arm& request);
  Result handle(const Stop& request);
  Result handle(const Clear& request);
  Result handle(const Trip& request);
  Result handle(const Zero& request);
  Result handle(const Release& request);
  void handle(const Command& command);
  void handle(const Follow& follow);
  void drop_commands() { queue_.clear(); }

  // True when a tick ended. Then call take_sample().
  bool step();
  LOOPRIG_FLAT void take_sample(Sample& sample);

  Mode mode() const { return mode_; }
  Fault fault() const { return fault_; }
  // The sensor behind the fault, or behind the last refusal to arm.
  uint8_t channel() const { return channel_; }
  uint32_t tick() const { return tick_; }
  uint16_t step_in_tick() const { return step_in_tick_; }
  uint16_t steps_per_tick() const { return config_.steps_per_tick; }
  uint32_t checksum() const { return checksum_; }
  bool running() const { return checksum_ != 0; }
  uint16_t duty(uint8_t actuator) const { return drives_[actuator].actuator.duty(); }

 private:
  // All that belongs to one actuator.
  struct Drive {
    Actuator actuator;
    Output output;
    Pid pid;
    RunawayWatch runaway;
  };

  bool armed() const { return mode_ == Mode::kFallback || mode_ == Mode::kControl; }
  uint32_t note_answer(uint32_t tick);
  LOOPRIG_FLAT void read_sensors();
  LOOPRIG_FLAT void watch();
  void run_fallback();
  LOOPRIG_APART void run_pid(Drive& drive, const Sensor& sensor);
  void apply(const uint16_t* duties);
  LOOPRIG_FLAT void set(Drive& drive, uint16_t duty);
  uint8_t index_of(const Sensor& sensor) const { return static_cast<uint8_t>(&sensor - sensors_); }
  LOOPRIG_APART void enter_fallback(bool from_healthy_average);
  void enter_safe_values(Mode mode);
  LOOPRIG_APART void trip(Fault fault, uint8_t channel);

  Port& port_;
  uint32_t tick_;
  Configure config_ = {};
  // One bit for each channel that the configuration has yet to describe.
  uint8_t missing_actuators_ = 0;
  uint8_t missing_sensors_ = 0;
  uint32_t checksum_ = 0;
  Mode mode_ = Mode::kSafe;
  Fault fault_ = Fault::kNone;
  uint8_t channel_ = kNoChannel;
  uint16_t step_in_tick_ = 0;
  uint8_t step_in_pid_ = 0;
  bool stop_was_pressed_ = false;
  uint32_t steps_since_command_ = 0;
  uint32_t steps_since_answer_ = 0;
  uint32_t last_commanded_tick_ = 0;
  uint8_t oldest_answer_ = kNoAge;
  uint8_t late_commands_ = 0;
  Span<Sensor> used_sensors_ = {};
  Span<Drive> used_drives_ = {};
  Sensor sensors_[kMaxSensors];
  Drive drives_[kMaxActuators];
  CurveTable curves_;
  CommandQueue queue_;
};

}  // namespace looprig
