// A pin by its registers, since digitalWrite takes 60 cycles and meddles with the timers.
#pragma once

#include <Arduino.h>
#include <util/atomic.h>

#include "list.h"

namespace looprig {

class DigitalPin {
 public:
  // Reads as low.
  DigitalPin() = default;
  explicit DigitalPin(uint8_t pin)
      : input_(portInputRegister(digitalPinToPort(pin))), mask_(digitalPinToBitMask(pin)) {}

  static bool exists(uint8_t pin) { return pin < NUM_DIGITAL_PINS; }
  bool operator==(const DigitalPin& other) const {
    return input_ == other.input_ && mask_ == other.mask_;
  }
  LOOPRIG_INLINE bool read() const { return *input_ & mask_; }
  bool driven() const { return input_[kDirection] & mask_; }

  // In both, the order keeps the pin from being driven to a wrong level on the way.
  void drive(bool high) const {
    set(kOutput, high);
    set(kDirection, true);
  }
  void release(bool pull_up) const {
    set(kDirection, false);
    set(kOutput, pull_up);
  }

 private:
  // Every port has its three registers in this order.
  static constexpr uint8_t kDirection = 1;
  static constexpr uint8_t kOutput = 2;

  // Atomic, because a Leonardo's USB interrupt blinks lamps on the same ports.
  void set(uint8_t offset, bool on) const {
    volatile uint8_t& bits = input_[offset];
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) { bits = on ? bits | mask_ : bits & ~mask_; }
  }

  volatile uint8_t* input_ = &PINB;
  uint8_t mask_ = 0;
};

}  // namespace looprig
