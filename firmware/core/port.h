// All that the core needs from a chip. No method may wait.
#pragma once

#include "messages.h"

namespace looprig {

class Port {
 public:
  virtual BoardModel model() const = 0;
  // Sends the whole frame or, if there is no room, none of it.
  virtual void send(const uint8_t* frame, uint8_t size) = 0;

  // Stops the clock and leaves every output undriven. The configure calls return false for
  // what the chip cannot do.
  virtual bool configure(const Configure& timing) = 0;
  virtual bool configure_sensor(const ConfigureSensor& sensor) = 0;
  virtual bool configure_actuator(const ConfigureActuator& actuator) = 0;
  // Drives the outputs. From now on the port calls Board::step() every step_ns.
  virtual void start() = 0;

  // An analogue sensor scaled to 16 bits, or an encoder's running count.
  virtual int32_t read(uint8_t sensor) = 0;
  virtual void write(uint8_t actuator, uint16_t duty) = 0;

 protected:
  ~Port() = default;
};

}  // namespace looprig
