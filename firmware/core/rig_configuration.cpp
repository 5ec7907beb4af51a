// Takes a rig from the host, and refuses whatever would index or divide wrongly later.
#include "rig.h"

namespace looprig {
namespace {

constexpr Result done_if(bool accepted) {
  return accepted ? Result::kDone : Result::kBadConfiguration;
}

}  // namespace

Result Rig::handle(const Configure& request) {
  if (armed()) return Result::kWrongMode;
  checksum_ = 0;
  config_ = Configure();
  for (uint8_t i = 0; i < kMaxSensors; ++i) sensors_[i] = Sensor();
  for (uint8_t i = 0; i < kMaxActuators; ++i) {
    actuators_[i] = Actuator();
    pids_[i] = Pid();
  }
  const bool accepted = port_.configure(request) && request.sensors <= kMaxSensors &&
                        request.actuators <= kMaxActuators && request.steps_per_tick != 0 &&
                        request.delay_ticks <= kMaxDelayTicks && request.average_shift < 32;
  if (accepted) config_ = request;
  return done_if(accepted);
}

Result Rig::handle(const ConfigureSensor& request) {
  if (running() || request.index >= config_.sensors) return Result::kBadConfiguration;
  sensors_[request.index].configure(request);
  return done_if(port_.configure_sensor(request));
}

Result Rig::handle(const ConfigureResponse& request) {
  if (running() || request.index >= config_.sensors || request.actuator >= config_.actuators) {
    return Result::kBadConfiguration;
  }
  sensors_[request.index].configure(request);
  return Result::kDone;
}

Result Rig::handle(const ConfigureActuator& request) {
  if (running() || request.index >= config_.actuators) return Result::kBadConfiguration;
  return done_if(actuators_[request.index].configure(request) && port_.configure_actuator(request));
}

Result Rig::handle(const ConfigureFallback& request) {
  if (running() || request.index >= config_.actuators || request.sensor >= config_.sensors) {
    return Result::kBadConfiguration;
  }
  pids_[request.index].configure(request);
  return Result::kDone;
}

Result Rig::handle(const Start& request) {
  if (running() || config_.actuators == 0 || request.checksum == 0) {
    return Result::kBadConfiguration;
  }
  checksum_ = request.checksum;
  step_in_tick_ = 0;
  enter_safe_values(mode_);
  port_.start();
  for (uint8_t i = 0; i < config_.sensors; ++i) sensors_[i].start(port_.read(i));
  return Result::kDone;
}

}  // namespace looprig
