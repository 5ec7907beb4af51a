// A libFuzzer target for the frame parser and all that lies behind it:
//   clang++ -fsanitize=fuzzer,address,undefined -Ifirmware/core firmware/core/*.cpp THIS_FILE
//
// The input is a row of records: an action, a size, and that many bytes. One action seals its bytes
// into a frame, since a fuzzer would not guess the CRC.
#include <stdlib.h>
#include <string.h>

#include <algorithm>
#include <iterator>

#include "board.h"

namespace {

using namespace looprig;

enum Action { kRawBytes, kSealedPayload, kSteps, kInputs, kActions };
constexpr uint8_t kMissingPin = 77;
constexpr size_t kLongestPayload = 200;

void require(bool holds) {
  if (!holds) abort();
}

class CheckingPort final : public Port {
 public:
  BoardModel model() const override { return BoardModel::kNative; }
  void send(const uint8_t* frame, uint8_t size) override {
    for (uint8_t i = 0; i < size; ++i) {
      const uint8_t* next = frame + i;
      require(host_.feed(next, next + 1) != FrameReceiver::Status::kDamaged);
    }
  }
  bool configure(const Configure& timing) override {
    std::fill(std::begin(opened_), std::end(opened_), false);
    return timing.emergency_stop_pin != kMissingPin;
  }
  bool configure_sensor(const ConfigureSensor& sensor) override {
    return sensor.pin != kMissingPin;
  }
  bool open_pwm(uint8_t pin, uint32_t) override { return open_switch(pin); }
  bool open_switch(uint8_t pin) override { return opened_[pin] = pin != kMissingPin; }
  int32_t read(uint8_t sensor) override { return inputs.readings[sensor]; }
  bool lost_counts(uint8_t) override { return inputs.alarm == 1; }
  bool emergency_stop() override { return inputs.alarm == 2; }
  void write_pwm(uint8_t pin, uint16_t level) override {
    require(opened_[pin] && level <= kFullDuty);
  }
  void write_switch(uint8_t pin, bool) override { require(opened_[pin]); }

  struct {
    int32_t alarm;
    int32_t readings[kMaxSensors];
  } inputs = {};

 private:
  FrameReceiver host_;
  bool opened_[256] = {};
};

void send_sealed(Board& board, const uint8_t* payload, size_t size) {
  if (size == 0) return;  // Only a payload can be sealed; raw bytes cover the empty frame.
  uint8_t frame[kLongestPayload + 4];
  size = std::min(size, kLongestPayload);
  memcpy(frame + 1, payload, size);
  const uint8_t length = seal_frame(frame, static_cast<uint8_t>(size));
  board.receive(frame, frame + length);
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
