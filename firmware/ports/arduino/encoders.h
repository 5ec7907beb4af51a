// Encoders on attachInterrupt. Each sensor that has one keeps it under its own index.
#pragma once

#include <Arduino.h>

#include "messages.h"
#include "quadrature.h"

namespace looprig {

class Encoders {
 public:
  // Counting goes on through a new configuration, so an unchanged encoder keeps its position.
  // With kNoPin the sensor has none. `handler` must call on_edge().
  bool configure(uint8_t sensor, uint8_t a, uint8_t b, void (*handler)()) {
    Encoder& encoder = encoders_[sensor];
    if (encoder.a == a && encoder.b == b) return true;
    if (a != kNoPin && !(can_interrupt(a) && can_interrupt(b))) return false;
    const Encoder old = encoder;
    if (a != kNoPin) {
      pinMode(a, INPUT_PULLUP);
      pinMode(b, INPUT_PULLUP);
      delayMicroseconds(kPullUpUs);
      attachInterrupt(digitalPinToInterrupt(a), handler, CHANGE);
      attachInterrupt(digitalPinToInterrupt(b), handler, CHANGE);
    }
    noInterrupts();
    encoder = Encoder();
    encoder.a = a;
    encoder.b = b;
    if (a != kNoPin) encoder.counter.start(digitalRead(a), digitalRead(b));
    interrupts();
    detach_if_unused(old.a);
    detach_if_unused(old.b);
    return true;
  }

  int32_t read(uint8_t sensor) {
    Encoder& encoder = encoders_[sensor];
    noInterrupts();
    const uint16_t count = encoder.counter.count();
    interrupts();
    encoder.total += static_cast<int16_t>(count - static_cast<uint16_t>(encoder.total));
    return static_cast<int32_t>(encoder.total);
  }

  bool take_lost(uint8_t sensor) {
    noInterrupts();
    const bool lost = encoders_[sensor].counter.take_lost();
    interrupts();
    return lost;
  }

  void on_edge() {
    for (Encoder& encoder : encoders_) {
      if (encoder.a == kNoPin) continue;
      encoder.counter.update(digitalRead(encoder.a), digitalRead(encoder.b));
    }
  }

 private:
  static constexpr unsigned kPullUpUs = 20;

  struct Encoder {
    uint8_t a = kNoPin;
    uint8_t b = kNoPin;
    Quadrature counter;
    // Its low half mirrors the counter.
    uint32_t total = 0;
  };

  static bool can_interrupt(uint8_t pin) { return digitalPinToInterrupt(pin) >= 0; }

  void detach_if_unused(uint8_t pin) const {
    if (pin == kNoPin) return;
    for (const Encoder& encoder : encoders_) {
      if (encoder.a == pin || encoder.b == pin) return;
    }
    detachInterrupt(digitalPinToInterrupt(pin));
  }

  Encoder encoders_[kMaxSensors];
};

}  // namespace looprig
