// The port for any board, on the plain Arduino API: steps by micros(), and 8-bit analogWrite.
#include "board.h"
#include "encoders.h"
#include "probe.h"
#include "stream_link.h"
#include "watchdog.h"

#ifndef LOOPRIG_ADC_BITS
#define LOOPRIG_ADC_BITS 10
#endif

namespace looprig {
namespace {

constexpr uint8_t kUnusedBits = 16 - LOOPRIG_ADC_BITS;
constexpr uint8_t kPins = 64;
constexpr uint32_t kUsualStepNs = 1000000;

StreamLink serial_link;
Encoders encoders;

void on_edge() { encoders.on_edge(); }

class StepClock {
 public:
  void start(uint32_t step_ns) {
    whole_us_ = step_ns / 1000;
    rest_ns_ = static_cast<uint16_t>(step_ns % 1000);
    last_us_ = micros();
  }
  bool step_is_due() const { return micros() - last_us_ >= whole_us_ + (carried_ns_ >= 1000); }
  void take_step() {
    const bool longer = carried_ns_ >= 1000;
    last_us_ += whole_us_ + longer;
    carried_ns_ += rest_ns_ - (longer ? 1000 : 0);
  }

 private:
  uint32_t whole_us_ = 0;
  uint16_t rest_ns_ = 0;
  uint16_t carried_ns_ = 0;
  uint32_t last_us_ = 0;
};

StepClock step_clock;

uint8_t driven_pins[kPins / 8];
uint8_t analog_pins[kMaxSensors];
uint8_t stop_pin = kNoPin;
Port port;
Board board(port);

bool driven(uint8_t pin) { return driven_pins[pin / 8] >> pin % 8 & 1; }
void mark_driven(uint8_t pin) { driven_pins[pin / 8] |= 1 << pin % 8; }

}  // namespace

BoardModel Port::model() const { return BoardModel::kGeneric; }
uint8_t* Port::reserve(uint8_t size) { return serial_link.reserve(size); }
void Port::send(const uint8_t* end) { serial_link.send(end); }

bool Port::configure(const Configure& timing) {
  for (uint8_t pin = 0; pin < kPins; ++pin) {
    if (!driven(pin)) continue;
    pinMode(pin, INPUT);
    // On an AVR this is what takes the timer off the pin.
    digitalWrite(pin, LOW);
  }
  memset(driven_pins, 0, sizeof driven_pins);
  for (uint8_t i = timing.sensors; i < kMaxSensors; ++i) {
    encoders.configure(i, kNoPin, kNoPin, on_edge);
  }
  stop_pin = timing.emergency_stop_pin;
  if (stop_pin != kNoPin) pinMode(stop_pin, INPUT_PULLUP);
  if (timing.step_ns < kUsualStepNs / 10 || timing.step_ns > kUsualStepNs) return false;
  step_clock.start(timing.step_ns);
  return timing.adc_reference == AdcReference::kSupply;
}

bool Port::configure_sensor(const ConfigureSensor& sensor) {
  const bool analog = sensor.kind == SensorKind::kAnalog;
  analog_pins[sensor.index] = analog ? sensor.pin : kNoPin;
  return sensor.pin < kPins &&
         encoders.configure(sensor.index, analog ? kNoPin : sensor.pin, sensor.second_pin, on_edge);
}

bool Port::open_pwm(uint8_t pin, uint32_t) { return pin < kPins; }
bool Port::open_switch(uint8_t pin) { return pin < kPins; }

// A code stands for the middle of its step.
int32_t Port::read(uint8_t sensor) {
  if (analog_pins[sensor] == kNoPin) return encoders.read(sensor);
  return (2 * static_cast<int32_t>(analogRead(analog_pins[sensor])) + 1) << (kUnusedBits - 1);
}

bool Port::lost_counts(uint8_t sensor) { return encoders.take_lost(sensor); }
bool Port::emergency_stop() { return stop_pin != kNoPin && digitalRead(stop_pin); }

void Port::write_pwm(uint8_t pin, uint16_t level) {
  mark_driven(pin);
  analogWrite(pin, level >> 8);
}

// Some chips take the level only before the pin is an output, and others only after.
void Port::write_switch(uint8_t pin, bool high) {
  if (!driven(pin)) {
    digitalWrite(pin, high ? HIGH : LOW);
    pinMode(pin, OUTPUT);
    mark_driven(pin);
  }
  digitalWrite(pin, high ? HIGH : LOW);
}

}  // namespace looprig

using namespace looprig;

void setup() {
  start_watchdog();
  serial_link.begin();
  step_clock.start(kUsualStepNs);
  board.announce();
}

void loop() {
  if (step_clock.step_is_due()) {
    step_clock.take_step();
    probe::sampling();
    board.step();
    probe::stepped(board.rig());
    // A board that cannot keep up would never read a Stop, so that ends in a reset too.
    if (!step_clock.step_is_due()) feed_watchdog();
  } else {
    serial_link.deliver(board);
  }
  probe::show_mode(board.rig());
  serial_link.flush();
}
