// The core as a shared library: the simulated board, driven from Python through ctypes.
#include <algorithm>
#include <string>

#include "board.h"

namespace {

using namespace looprig;

// Shared with Python, which sets the readings and reads the rest. See simulator/native.py.
struct Pins {
  int32_t readings[kMaxSensors];
  uint16_t duties[kMaxActuators];
  uint8_t mode;
  bool driven;
  uint32_t tick;
  // Steps since the last sample.
  uint32_t phase;
  bool emergency_stop;
  // The board clears one when it has seen it.
  bool lost_counts[kMaxSensors];
  // How long each pin is high, of kFullDuty; or -1 while it is undriven.
  int32_t levels[256];
};

struct NativePort : Port {
  explicit NativePort(Pins& shared) : pins(shared) {}

  Pins& pins;
  uint8_t frame[kMostReserved] = {};
  std::string output;
};

NativePort& self(Port* port) { return *static_cast<NativePort*>(port); }

struct NativeBoard {
  NativeBoard(Pins& shared, uint32_t first_tick)
      : pins(shared), port(shared), board(port, first_tick) {}

  void publish() {
    pins.mode = static_cast<uint8_t>(board.rig().mode());
    pins.tick = board.rig().tick();
    pins.driven = board.rig().running();
    if (pins.driven) pins.phase = board.rig().step_in_tick();
    for (uint8_t i = 0; i < kMaxActuators; ++i) pins.duties[i] = board.rig().duty(i);
  }

  Pins& pins;
  NativePort port;
  Board board;
};

}  // namespace

BoardModel Port::model() const { return BoardModel::kNative; }
uint8_t* Port::reserve(uint8_t) { return self(this).frame; }
void Port::send(const uint8_t* end) {
  const uint8_t* frame = self(this).frame;
  self(this).output.append(frame, end);
}

bool Port::configure(const Configure&) {
  for (int32_t& level : self(this).pins.levels) level = -1;
  return true;
}
bool Port::configure_sensor(const ConfigureSensor&) { return true; }
bool Port::open_pwm(uint8_t, uint32_t) { return true; }
bool Port::open_switch(uint8_t) { return true; }

int32_t Port::read(uint8_t sensor) { return self(this).pins.readings[sensor]; }
bool Port::lost_counts(uint8_t sensor) {
  bool lost = false;
  std::swap(lost, self(this).pins.lost_counts[sensor]);
  return lost;
}
bool Port::emergency_stop() { return self(this).pins.emergency_stop; }
void Port::write_pwm(uint8_t pin, uint16_t level) { self(this).pins.levels[pin] = level; }
void Port::write_switch(uint8_t pin, bool high) { write_pwm(pin, high ? kFullDuty : 0); }

extern "C" {

NativeBoard* looprig_boot(Pins* pins, uint32_t first_tick) {
  const bool emergency_stop = pins->emergency_stop;
  *pins = Pins();
  pins->emergency_stop = emergency_stop;
  NativeBoard* native = new NativeBoard(*pins, first_tick);
  native->port.configure(Configure());
  native->board.announce();
  native->publish();
  return native;
}

void looprig_destroy(NativeBoard* native) { delete native; }

void looprig_receive(NativeBoard* native, const uint8_t* data, size_t size) {
  for (const uint8_t* end = data + size; data != end;) data = native->board.receive(data, end);
  native->publish();
}

// Runs `steps` while the readings move in a line to `readings`.
void looprig_run(NativeBoard* native, uint32_t steps, const int32_t* readings) {
  Pins& pins = native->pins;
  for (uint32_t left = steps; left > 0; --left) {
    for (uint8_t i = 0; i < kMaxSensors; ++i) {
      const uint32_t from = static_cast<uint32_t>(pins.readings[i]);
      const int32_t gap = static_cast<int32_t>(static_cast<uint32_t>(readings[i]) - from);
      const uint32_t move = static_cast<uint32_t>(gap / static_cast<int32_t>(left));
      pins.readings[i] = static_cast<int32_t>(from + move);
    }
    native->board.step();
    ++pins.phase;
  }
  native->publish();
}

size_t looprig_take_output(NativeBoard* native, char* buffer, size_t capacity) {
  std::string& output = native->port.output;
  const size_t size = output.copy(buffer, capacity);
  output.erase(0, size);
  return size;
}
}
