// A libFuzzer target for the frame parser and all that lies behind it:
//   clang++ -fsanitize=fuzzer,address,undefined -Ifirmware/core firmware/core/*.cpp THIS_FILE
//
// The input is a row of records: an action, a size, and that many bytes. One action seals its bytes
// into a frame, since a fuzzer would not guess the CRC.
#include <stdlib.h>
#include <string.h>

#include <algorithm>
#include <iterator>
#include <vector>

#include "board.h"

namespace {

using namespace looprig;

enum Action { kRawBytes, kSealedPayload, kSteps, kInputs, kActions };
constexpr uint8_t kMissingPin = 77;
constexpr size_t kLongestPayload = 200;

void require(bool holds) {
  if (!holds) abort();
}

struct CheckingPort : Port {
  struct {
    int32_t alarm;
    int32_t readings[kMaxSensors];
  } inputs = {};
  // Of just the size that was reserved, so that ASan sees any write past it.
  std::vector<uint8_t> frame;
  FrameReceiver host;
  bool opened[256] = {};
};

CheckingPort& self(Port* port) { return *static_cast<CheckingPort*>(port); }

void send_sealed(Board& board, const uint8_t* payload, size_t size) {
  if (size == 0) return;  // Only a payload can be sealed; raw bytes cover the empty frame.
  uint8_t frame[kLongestPayload + 4];
  size = std::min(size, kLongestPayload);
  memcpy(frame + 1, payload, size);
  const uint8_t* end = seal_frame(frame, frame + 1 + size);
  for (const uint8_t* next = frame; next != end;) next = board.receive(next, end);
}

bool armed(const Board& board) {
  return board.rig().mode() == Mode::kFallback || board.rig().mode() == Mode::kControl;
}

void run_steps(Board& board, int steps) {
  while (steps--) {
    const bool was_armed = armed(board);
    const bool was_faulted = board.rig().mode() == Mode::kFault;
    board.step();
    require(was_armed || !armed(board));
    require(!was_faulted || board.rig().mode() == Mode::kFault);
  }
}

}  // namespace

BoardModel Port::model() const { return BoardModel::kNative; }
uint8_t* Port::reserve(uint8_t size) {
  self(this).frame = std::vector<uint8_t>(size);
  return self(this).frame.data();
}
void Port::send(const uint8_t* end) {
  for (const uint8_t* next = self(this).frame.data(); next != end;) {
    require(self(this).host.feed(next, end) != FrameReceiver::Status::kDamaged);
  }
}
bool Port::configure(const Configure& timing) {
  std::fill(std::begin(self(this).opened), std::end(self(this).opened), false);
  return timing.emergency_stop_pin != kMissingPin;
}
bool Port::configure_sensor(const ConfigureSensor& sensor) { return sensor.pin != kMissingPin; }
bool Port::open_pwm(uint8_t pin, uint32_t) { return open_switch(pin); }
bool Port::open_switch(uint8_t pin) { return self(this).opened[pin] = pin != kMissingPin; }
int32_t Port::read(uint8_t sensor) { return self(this).inputs.readings[sensor]; }
bool Port::lost_counts(uint8_t) { return self(this).inputs.alarm == 1; }
bool Port::emergency_stop() { return self(this).inputs.alarm == 2; }
void Port::write_pwm(uint8_t pin, uint16_t level) {
  require(self(this).opened[pin] && level <= kFullDuty);
}
void Port::write_switch(uint8_t pin, bool) { require(self(this).opened[pin]); }

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  CheckingPort port;
  Board board(port);
  while (size >= 2) {
    const uint8_t* bytes = data + 2;
    const size_t count = std::min<size_t>(data[1], size - 2);
    switch (data[0] % kActions) {
      case kRawBytes:
        for (size_t i = 0; i < count; ++i) board.receive(&bytes[i], &bytes[i] + 1);
        break;
      case kSealedPayload: send_sealed(board, bytes, count); break;
      case kSteps: run_steps(board, count ? bytes[0] : 1); break;
      default: memcpy(&port.inputs, bytes, std::min(count, sizeof port.inputs));
    }
    require(board.rig().running() || !armed(board));
    data = bytes + count;
    size -= 2 + count;
  }
  return 0;
}
