#include "rig.h"

#include "arithmetic.h"

namespace looprig {

bool Rig::step() {
  if (!running()) return false;
  const bool tick_ended = ++step_in_tick_ >= config_.steps_per_tick;
  read_sensors();
  for (Drive& drive : used_drives_) drive.actuator.end_step();
  count_up(steps_since_command_);
  count_up(steps_since_answer_);
  if (armed()) watch();

  if (tick_ended) {
    step_in_tick_ = 0;
    if (const uint16_t* duties = queue_.due(++tick_)) {
      apply(duties);
      queue_.drop(tick_);
    }
  }
  if (mode_ == Mode::kControl && steps_since_command_ > config_.hold_steps) {
    enter_fallback(false);
  } else if (mode_ == Mode::kFallback) {
    run_fallback();
  }
  for (Drive& drive : used_drives_) drive.output.step(port_, drive.actuator.duty());
  return tick_ended;
}

// Counts that are lost while the rig is not armed spoil the position just as much.
void Rig::read_sensors() {
  const uint16_t steps_to_tick = config_.steps_per_tick - step_in_tick_;
  uint8_t i = 0;
  for (Sensor& sensor : used_sensors_) {
    sensor.update(port_.read(i), curves_, steps_to_tick);
    if (sensor.kind() != SensorKind::kAnalog && port_.lost_counts(i) && mode_ != Mode::kFault) {
      trip(Fault::kLostCounts, i);
    }
    ++i;
  }
}

void Rig::watch() {
  // Two steps in a row, since a long wire picks up spikes.
  const bool pressed = port_.emergency_stop();
  if (pressed && stop_was_pressed_) return trip(Fault::kEmergencyStop, kNoChannel);
  stop_was_pressed_ = pressed;
  if (config_.timeout_steps != 0 && steps_since_answer_ > config_.timeout_steps) {
    return trip(Fault::kHostSilent, kNoChannel);
  }
  for (Sensor& sensor : used_sensors_) {
    const Fault crossed = sensor.check_limits();
    if (crossed != Fault::kNone) return trip(crossed, index_of(sensor));
    if (sensor.must_respond() && sensor.ignores(duty(sensor.actuator()))) {
      return trip(Fault::kDeadSensor, index_of(sensor));
    }
  }
}

void Rig::take_sample(Sample& sample) {
  sample.tick = tick_;
  sample.mode = mode_;
  sample.age = oldest_answer_;
  sample.late = late_commands_;
  oldest_answer_ = kNoAge;
  sample.sensors.size = config_.sensors;
  int32_t* counts = sample.sensors.items;
  for (Sensor& sensor : used_sensors_) *counts++ = sensor.end_tick();
  sample.applied.size = config_.actuators;
  uint16_t* applied = sample.applied.items;
  for (Drive& drive : used_drives_) {
    *applied++ = drive.actuator.end_tick(config_.steps_per_tick, config_.average_shift);
  }
}

void Rig::run_fallback() {
  if (++step_in_pid_ < config_.steps_per_pid) return;
  step_in_pid_ = 0;
  for (Drive& drive : used_drives_) {
    if (drive.pid.configured() && armed()) run_pid(drive, sensors_[drive.pid.sensor()]);
  }
}

void Rig::run_pid(Drive& drive, const Sensor& sensor) {
  const Actuator& actuator = drive.actuator;
  set(drive, drive.pid.update(sensor.value(), actuator.low(), actuator.high()));
  if (drive.runaway.runs_away(drive.pid, sensor, actuator)) {
    trip(Fault::kWrongSign, drive.pid.sensor());
  }
}

// Returns the answer's age in ticks; one from the future counts as very old.
uint32_t Rig::note_answer(uint32_t tick) {
  const uint32_t age = tick_ - tick;
  if (age <= config_.fresh_ticks) steps_since_answer_ = 0;
  const uint8_t reported = age < kNoAge ? static_cast<uint8_t>(age) : kNoAge - 1;
  if (oldest_answer_ == kNoAge || reported > oldest_answer_) oldest_answer_ = reported;
  return age;
}

void Rig::handle(const Command& command) {
  if (command.duties.size != config_.actuators) return;
  const uint32_t age = note_answer(command.tick);
  if (!armed()) return;
  if (age < config_.delay_ticks) {
    queue_.put(command.tick + config_.delay_ticks, command.duties.items);
  } else if (age != 0) {
    ++late_commands_;
  } else if (command.tick != last_commanded_tick_) {
    last_commanded_tick_ = command.tick;
    apply(command.duties.items);
  }
}

void Rig::handle(const Follow& follow) {
  const bool fresh = note_answer(follow.tick) <= config_.fresh_ticks;
  if (!fresh || mode_ != Mode::kFallback || follow.setpoints.size != config_.actuators) return;
  const int32_t* setpoint = follow.setpoints.items;
  for (Drive& drive : used_drives_) drive.pid.follow(*setpoint++);
}

Result Rig::handle(const Arm& request) {
  if (!running() || mode_ == Mode::kFault) return Result::kWrongMode;
  if (wrapping_difference(request.last_tick, tick_) < 0) return Result::kExpired;
  if (armed()) return Result::kDone;
  if (port_.emergency_stop()) return Result::kEmergencyStop;
  for (Sensor& sensor : used_sensors_) {
    if (!sensor.within_limits()) {
      channel_ = index_of(sensor);
      return Result::kOutsideLimits;
    }
    sensor.begin_watching(duty(sensor.actuator()));
  }
  for (Drive& drive : used_drives_) {
    drive.actuator.forget_average();
    drive.runaway.doubt();
    drive.output.enable(port_, true);
  }
  stop_was_pressed_ = false;
  steps_since_answer_ = 0;
  last_commanded_tick_ = tick_ - 1;
  enter_fallback(false);
  return Result::kDone;
}

Result Rig::handle(const Stop&) {
  if (armed()) enter_safe_values(Mode::kSafe);
  return Result::kDone;
}

Result Rig::handle(const Clear&) {
  if (mode_ == Mode::kFault) mode_ = Mode::kSafe;
  fault_ = Fault::kNone;
  channel_ = kNoChannel;
  return Result::kDone;
}

Result Rig::handle(const Trip&) {
  if (mode_ != Mode::kFault) trip(Fault::kStored, kNoChannel);
  return Result::kDone;
}

Result Rig::handle(const Zero& request) {
  if (armed()) return Result::kWrongMode;
  if (request.index >= config_.sensors) return Result::kBadConfiguration;
  sensors_[request.index].zero();
  return Result::kDone;
}

Result Rig::handle(const Release& request) {
  queue_.clear();
  // The hold time may have run out first, and handed the PID a bad output.
  if (mode_ == Mode::kControl || (armed() && request.faulted)) enter_fallback(request.faulted);
  return Result::kDone;
}

void Rig::apply(const uint16_t* duties) {
  mode_ = Mode::kControl;
  steps_since_command_ = 0;
  for (Drive& drive : used_drives_) set(drive, *duties++);
}

void Rig::set(Drive& drive, uint16_t duty) {
  drive.actuator.set(duty);
  drive.output.write(port_, drive.actuator.duty());
}

void Rig::enter_fallback(bool from_healthy_average) {
  mode_ = Mode::kFallback;
  for (Drive& drive : used_drives_) {
    const Actuator& actuator = drive.actuator;
    if (drive.pid.configured()) {
      set(drive, from_healthy_average ? actuator.healthy_duty() : actuator.duty());
      const int32_t value = sensors_[drive.pid.sensor()].value();
      drive.pid.take_over(value, actuator.duty());
      drive.runaway.begin(value, actuator.duty());
    } else {
      set(drive, actuator.safe());
    }
  }
}

void Rig::enter_safe_values(Mode mode) {
  mode_ = mode;
  queue_.clear();
  if (!running()) return;
  for (Drive& drive : used_drives_) {
    drive.output.enable(port_, false);
    set(drive, drive.actuator.safe());
  }
}

void Rig::trip(Fault fault, uint8_t channel) {
  fault_ = fault;
  channel_ = channel;
  enter_safe_values(Mode::kFault);
}

}  // namespace looprig
