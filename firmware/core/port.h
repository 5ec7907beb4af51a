// All that the core needs from a chip. No method may wait.
#pragma once

#include "messages.h"

namespace looprig {

// The port calls Board::step() every step_ns, and every millisecond until it is configured.
class Port {
 public:
  virtual BoardModel model() const = 0;
  // Sends the whole frame or, if there is no room, none of it.
  virtual void send(const uint8_t* frame, uint8_t size) = 0;

  // Leaves every output undriven; encoders go on counting. These four return false for what the
  // chip cannot do.
  virtual bool configure(const Configure& timing) = 0;
  virtual bool configure_sensor(const ConfigureSensor& sensor) = 0;
  virtual bool open_pwm(uint8_t pin, uint32_t hz) = 0;
  virtual bool open_switch(uint8_t pin) = 0;

  // An analogue sensor scaled to 16 bits, or an encoder's running count.
  virtual int32_t read(uint8_t sensor) = 0;
  // Whether the encoder has missed an edge since the last call.
  virtual bool lost_counts(uint8_t sensor) = 0;
  virtual bool emergency_stop() = 0;

  // An opened pin is driven from its first write. The pin is high for `level` of kFullDuty.
  virtual void write_pwm(uint8_t pin, uint16_t level) = 0;
  virtual void write_switch(uint8_t pin, bool high) = 0;

 protected:
  ~Port() = default;
};

}  // namespace looprig
