// The emulator as a shared library, driven from Python through ctypes.
#include "emulator.h"

using bridge::Emulator;

extern "C" {

Emulator* bridge_create(bridge::State* state, double step_cycles, uint32_t steps_per_tick,
                        uint32_t reference_mv, uint32_t reset_address) {
  return new Emulator(*state, step_cycles, steps_per_tick, reference_mv, reset_address);
}

void bridge_destroy(Emulator* emulator) { delete emulator; }

void bridge_wire_analog(Emulator* emulator, uint8_t sensor, uint8_t channel) {
  emulator->wire_analog(sensor, channel);
}

void bridge_wire_encoder(Emulator* emulator, uint8_t sensor, uint8_t a, uint8_t b) {
  emulator->wire_encoder(sensor, a, b);
}

void bridge_hold_low(Emulator* emulator, uint8_t pin, bool low) {
  emulator->pins().hold_low(pin, low);
}

void bridge_skip_edge(Emulator* emulator, uint8_t sensor) { emulator->skip_edge(sensor); }
void bridge_forget_positions(Emulator* emulator) { emulator->forget_positions(); }
void bridge_reset(Emulator* emulator, uint8_t cause) { emulator->reset(cause); }
void bridge_hang(Emulator* emulator) { emulator->hang(); }

void bridge_run(Emulator* emulator, uint32_t steps, const int32_t* counts) {
  emulator->run(steps, counts);
}

void bridge_run_until_heard(Emulator* emulator) { emulator->run_until_heard(); }

void bridge_receive(Emulator* emulator, const uint8_t* data, size_t size) {
  emulator->uart().receive(data, size);
}

size_t bridge_take_output(Emulator* emulator, char* buffer, size_t capacity) {
  return emulator->uart().take_output(buffer, capacity);
}
}
