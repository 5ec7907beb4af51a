// All that the core needs from a chip. No method may wait.
#pragma once

#include "messages.h"

namespace looprig {

// What a sample can need, which is the longest message.
constexpr uint8_t kMostReserved = 24 + 5 * kMaxSensors + 3 * kMaxActuators;
static_assert(kMostReserved <= kMaxFrameBytes, "too many channels for one frame");

// Each port defines these methods. They are not virtual, so the linker can inline them.
// The port calls Board::step() every step_ns, and every millisecond until it is configured.
class Port {
 public:
  BoardModel model() const;
  // Room for a frame of up to `size` bytes, or null. It leaves once send() is given its end.
  uint8_t* reserve(uint8_t size);
  void send(const uint8_t* end);

  // Leaves every output undriven; encoders go on counting. These four return false for what the
  // chip cannot do.
  bool configure(const Configure& timing);
  bool configure_sensor(const ConfigureSensor& sensor);
  bool open_pwm(uint8_t pin, uint32_t hz);
  bool open_switch(uint8_t pin);

  // An analogue sensor scaled to 16 bits, or an encoder's running count.
  int32_t read(uint8_t sensor);
  // Whether the encoder has missed an edge since the last call.
  bool lost_counts(uint8_t sensor);
  bool emergency_stop();

  // An opened pin is driven from its first write. The pin is high for `level` of kFullDuty.
  void write_pwm(uint8_t pin, uint16_t level);
  void write_switch(uint8_t pin, bool high);
};

}  // namespace looprig
