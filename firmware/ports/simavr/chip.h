// simavr's ATmega328P, and how the bridge puts its own models behind some of its registers.
#pragma once

#include <simavr/sim_avr.h>

namespace bridge {

// `Write` and `Read` are methods of `Model`. They replace whatever simavr had at the address.
template <class Model, void (Model::*Write)(uint8_t)>
void on_write(avr_t* avr, uint16_t address, Model* model) {
  auto& hook = avr->io[AVR_DATA_TO_IO(address)].w;
  hook.param = model;
  hook.c = [](avr_t*, avr_io_addr_t, uint8_t value, void* self) {
    (static_cast<Model*>(self)->*Write)(value);
  };
}

template <class Model, uint8_t (Model::*Read)(uint16_t)>
void on_read(avr_t* avr, uint16_t address, Model* model) {
  auto& hook = avr->io[AVR_DATA_TO_IO(address)].r;
  hook.param = model;
  hook.c = [](avr_t*, avr_io_addr_t at, void* self) -> uint8_t {
    return (static_cast<Model*>(self)->*Read)(at);
  };
}

inline void make_plain_memory(avr_t* avr, uint16_t address) {
  avr->io[AVR_DATA_TO_IO(address)].w.c = nullptr;
  avr->io[AVR_DATA_TO_IO(address)].r.c = nullptr;
}

// `Act` returns the cycles until it is to be called again, or 0.
template <class Model, uint32_t (Model::*Act)()>
avr_cycle_count_t on_timer(avr_t*, avr_cycle_count_t now, void* self) {
  const uint32_t cycles = (static_cast<Model*>(self)->*Act)();
  return cycles ? now + cycles : 0;
}

// An interrupt with no flag of its own in a register.
inline void declare_vector(avr_t* avr, avr_int_vector_t& vector, uint8_t number, uint16_t enable,
                           uint8_t enable_bit) {
  vector.vector = number;
  vector.enable.reg = enable;
  vector.enable.bit = enable_bit;
  vector.enable.mask = 1;
  avr_register_vector(avr, &vector);
}

}  // namespace bridge
