// The core as a shared library: the simulated board, driven from Python through ctypes.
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
};

class NativePort final : public Port {
 public:
  explicit NativePort(Pins& pins) : pins_(pins) {}

  BoardModel model() const override { return BoardModel::kNative; }
  void send(const uint8_t* frame, uint8_t size) override { output.append(frame, frame + size); }
  bool configure(const Configure&) override {
    pins_.driven = false;
    return true;
  }
  bool configure_sensor(const ConfigureSensor&) override { return true; }
  bool configure_actuator(const ConfigureActuator&) override { return true; }
  void start() override {
    pins_.driven = true;
    pins_.phase = 0;
  }
  int32_t read(uint8_t sensor) override { return pins_.readings[sensor]; }
  void write(uint8_t actuator, uint16_t duty) override { pins_.duties[actuator] = duty; }

  std::string output;

 private:
  Pins& pins_;
};

struct NativeBoard {
  NativeBoard(Pins& shared, uint32_t first_tick)
      : pins(shared), port(shared), board(port, first_tick) {}

  void publish() {
    pins.mode = static_cast<uint8_t>(board.rig().mode());
    pins.tick = board.rig().tick();
  }

  Pins& pins;
  NativePort port;
  Board board;
};

}  // namespace

extern "C" {

NativeBoard* looprig_boot(Pins* pins, uint32_t first_tick) {
  *pins = Pins();
  NativeBoard* native = new NativeBoard(*pins, first_tick);
  native->board.announce();
  native->publish();
  return native;
}

void looprig_destroy(NativeBoard* native) { delete native; }

void looprig_receive(NativeBoard* native, const uint8_t* data, size_t size) {
  for (size_t i = 0; i < size; ++i) native->board.receive(data[i]);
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
    const uint32_t tick = native->board.rig().tick();
    native->board.step();
    pins.phase = native->board.rig().tick() == tick ? pins.phase + 1 : 0;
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
