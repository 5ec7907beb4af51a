#include "output.h"

namespace looprig {
namespace {

constexpr uint16_t kHalfDuty = kFullDuty / 2;

bool open_optional_switch(Port& port, uint8_t pin) {
  return pin == kNoPin || port.open_switch(pin);
}

void write_optional_switch(Port& port, uint8_t pin, bool high) {
  if (pin != kNoPin) port.write_switch(pin, high);
}

}  // namespace

bool Output::open(Port& port, const ConfigureActuator& config) {
  const bool opened =
      (config.window_steps != 0 ? port.open_switch(config.pin)
                                : port.open_pwm(config.pin, config.pwm_hz)) &&
      (config.reverse_pwm_pin == kNoPin || port.open_pwm(config.reverse_pwm_pin, config.pwm_hz)) &&
      open_optional_switch(port, config.forward_pin) &&
      open_optional_switch(port, config.reverse_pin) &&
      open_optional_switch(port, config.enable_pin);
  if (!opened) return false;
  pin_ = config.pin;
  forward_pin_ = config.forward_pin;
  reverse_pin_ = config.reverse_pin;
  reverse_pwm_pin_ = config.reverse_pwm_pin;
  enable_pin_ = config.enable_pin;
  invert_ = config.invert;
  window_steps_ = config.window_steps;
  return true;
}

void Output::write(Port& port, uint16_t duty) {
  if (window_steps_ != 0) return write_window(port, duty);
  if (forward_pin_ != kNoPin || reverse_pwm_pin_ != kNoPin) return write_bridge(port, duty);
  write_level(port, pin_, duty);
}

void Output::enable(Port& port, bool armed) const {
  write_optional_switch(port, enable_pin_, armed);
}

void Output::write_bridge(Port& port, uint16_t duty) {
  const bool forward = duty >= kHalfDuty;
  const Direction direction = forward ? Direction::kForward : Direction::kReverse;
  const bool two_inputs = reverse_pwm_pin_ != kNoPin;
  if (direction != direction_) {
    direction_ = direction;
    // The old direction goes off before the new one comes on.
    write_level(port, two_inputs && forward ? reverse_pwm_pin_ : pin_, 0);
    write_optional_switch(port, forward ? reverse_pin_ : forward_pin_, false);
    write_optional_switch(port, forward ? forward_pin_ : reverse_pin_, true);
  }
  const uint16_t level = static_cast<uint16_t>(2 * (forward ? duty - kHalfDuty : kHalfDuty - duty));
  write_level(port, two_inputs && !forward ? reverse_pwm_pin_ : pin_, level);
}

void Output::write_level(Port& port, uint8_t pin, uint16_t level) const {
  port.write_pwm(pin, invert_ ? static_cast<uint16_t>(kFullDuty - level) : level);
}

void Output::step_window(Port& port, uint16_t duty) {
  if (++step_in_window_ >= window_steps_) {
    step_in_window_ = 0;
    relay_on_ = true;
  }
  if (relay_on_) write_window(port, duty);
}

// Once off, the relay stays off until the next window, so a noisy duty cannot make it chatter.
void Output::write_window(Port& port, uint16_t duty) {
  const uint32_t elapsed = static_cast<uint32_t>(step_in_window_) * kFullDuty + kHalfDuty;
  if (elapsed > static_cast<uint32_t>(duty) * window_steps_) relay_on_ = false;
  port.write_switch(pin_, relay_on_ != invert_);
}

}  // namespace looprig
