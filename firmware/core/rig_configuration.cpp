// Takes a rig from the host, and refuses whatever would index or divide wrongly later.
#include "renew.h"
#include "rig.h"

namespace looprig {
namespace {

constexpr Result done_if(bool accepted) {
  return accepted ? Result::kDone : Result::kBadConfiguration;
}

static_assert(kMaxSensors <= 8 && kMaxActuators <= 8, "one byte marks the missing channels");

constexpr uint8_t first_bits(uint8_t count) { return static_cast<uint8_t>((1U << count) - 1); }

// A channel stays missing until it has been accepted, so a refused one keeps the rig from starting.
Result note_channel(bool accepted, uint8_t index, uint8_t& missing) {
  const uint8_t mask = static_cast<uint8_t>(1U << index);
  missing = static_cast<uint8_t>(accepted ? missing & ~mask : missing | mask);
  return done_if(accepted);
}

}  // namespace

Result Rig::handle(const Configure& request) {
  if (armed()) return Result::kWrongMode;
  checksum_ = 0;
  renew(config_);
  for (Drive& drive : drives_) renew(drive);
  const bool accepted = port_.configure(request) && request.sensors <= kMaxSensors &&
                        request.actuators <= kMaxActuators && request.steps_per_tick != 0 &&
                        request.average_shift < 32 &&
                        queue_.configure(request.delay_ticks, request.actuators);
  if (accepted) config_ = request;
  used_sensors_ = {sensors_, sensors_ + config_.sensors};
  used_drives_ = {drives_, drives_ + config_.actuators};
  missing_sensors_ = first_bits(config_.sensors);
  missing_actuators_ = first_bits(config_.actuators);
  return done_if(accepted);
}

Result Rig::handle(const ConfigurePoint& request) {
  return done_if(!running() && curves_.configure(request));
}

Result Rig::handle(const ConfigureSensor& request) {
  if (running() || request.index >= config_.sensors) return Result::kBadConfiguration;
  const bool accepted = request.oversample <= config_.steps_per_tick &&
                        sensors_[request.index].configure(request) &&
                        port_.configure_sensor(request);
  return note_channel(accepted, request.index, missing_sensors_);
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
  const bool accepted = drives_[request.index].actuator.configure(request) &&
                        drives_[request.index].output.open(port_, request);
  return note_channel(accepted, request.index, missing_actuators_);
}

Result Rig::handle(const ConfigureFallback& request) {
  if (running() || request.index >= config_.actuators || request.sensor >= config_.sensors) {
    return Result::kBadConfiguration;
  }
  drives_[request.index].pid.configure(request);
  drives_[request.index].runaway.configure(request.runaway_leg);
  return Result::kDone;
}

Result Rig::handle(const Start& request) {
  const bool complete = config_.actuators != 0 && (missing_sensors_ | missing_actuators_) == 0;
  if (running() || !complete || request.checksum == 0) {
    return Result::kBadConfiguration;
  }
  checksum_ = request.checksum;
  step_in_tick_ = 0;
  enter_safe_values(mode_);
  for (uint8_t i = 0; i < config_.sensors; ++i) sensors_[i].start(port_.read(i), curves_);
  return Result::kDone;
}

}  // namespace looprig
