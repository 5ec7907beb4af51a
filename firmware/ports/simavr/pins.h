// The digital pins, by their Arduino numbers. In simavr a pull-up overrides what is wired to a pin.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "chip.h"

namespace bridge {

constexpr uint8_t kDigitalPins = 20;

class Pins {
 public:
  explicit Pins(avr_t* avr) : avr_(avr) {
    for (uint8_t port = 0; port < kPorts; ++port) {
      const uint16_t input = kFirstInput + 3 * port;
      for (uint16_t address = input; address < input + 3; ++address)
        make_plain_memory(avr, address);
      on_read<Pins, &Pins::read_input>(avr, input, this);
      declare_vector(avr, change_vectors_[port], 3 + port, kChangeControl, port);
    }
    declare_vector(avr, external_vectors_[0], 1, kExternalControl, 0);
    declare_vector(avr, external_vectors_[1], 2, kExternalControl, 1);
  }

  // As a switch to ground does: a pin that it lets go is high only if it has a pull-up.
  void hold_low(uint8_t pin, bool low) {
    const uint8_t port = port_of(pin), mask = mask_of(pin);
    if (static_cast<bool>(held_low_[port] & mask) == low) return;
    held_low_[port] ^= mask;
    if (avr_->data[kFirstChangeMask + port] & mask)
      avr_raise_interrupt(avr_, change_vectors_ + port);
    if (pin == 2 || pin == 3) avr_raise_interrupt(avr_, external_vectors_ + pin - 2);
  }

  // What its output register holds.
  bool is_set(uint8_t pin) const {
    return avr_->data[kFirstInput + 3 * port_of(pin) + 2] & mask_of(pin);
  }

 private:
  static constexpr uint8_t kPorts = 3;
  static constexpr uint16_t kFirstInput = 0x23, kExternalControl = 0x3D;
  static constexpr uint16_t kChangeControl = 0x68, kFirstChangeMask = 0x6B;

  static uint8_t port_of(uint8_t pin) { return pin < 8 ? 2 : (pin < 14 ? 0 : 1); }
  static uint8_t mask_of(uint8_t pin) { return 1 << (pin < 14 ? pin % 8 : pin - 14); }

  uint8_t read_input(uint16_t address) {
    return avr_->data[address + 2] & ~held_low_[(address - kFirstInput) / 3];
  }

  avr_t* avr_;
  avr_int_vector_t change_vectors_[kPorts] = {};
  avr_int_vector_t external_vectors_[2] = {};
  uint8_t held_low_[kPorts] = {};
};

// An encoder with open-collector outputs.
class Shaft {
 public:
  Shaft(avr_t* avr, Pins& pins, uint8_t a, uint8_t b) : avr_(avr), pins_(pins), a_(a), b_(b) {
    show();
  }

  void place_at(uint32_t count) { position_ = target_ = count; }

  // The edges that belong to `span` cycles come within the `left` of them that remain; but no
  // closer together than a sound firmware can count, unless they truly are.
  void move_to(uint32_t count, uint64_t span, uint64_t left) {
    target_ = count;
    const uint64_t edges = std::llabs(static_cast<int32_t>(target_ - position_));
    if (edges == 0) return;
    const uint64_t closest = span / edges < kCountableCycles ? span / edges : kCountableCycles;
    interval_ = static_cast<uint32_t>(std::max({left / edges, closest, uint64_t{1}}));
    avr_cycle_timer_register(avr_, interval_ / 2 + 1, on_timer<Shaft, &Shaft::edge>, this);
  }

  void skip_edge() {
    phase_ += 2;
    show();
  }

 private:
  static constexpr uint32_t kCountableCycles = 320;

  uint32_t edge() {
    if (position_ == target_) return 0;
    const int8_t direction = static_cast<int32_t>(target_ - position_) > 0 ? 1 : -1;
    position_ += direction;
    phase_ += direction;
    show();
    return position_ == target_ ? 0 : interval_;
  }

  void show() {
    pins_.hold_low(a_, !((phase_ + 1) & 2));
    pins_.hold_low(b_, !(phase_ & 2));
  }

  avr_t* avr_;
  Pins& pins_;
  uint8_t a_;
  uint8_t b_;
  uint8_t phase_ = 0;
  uint32_t position_ = 0;
  uint32_t target_ = 0;
  uint32_t interval_ = 1;
};

}  // namespace bridge
