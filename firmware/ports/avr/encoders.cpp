#include "encoders.h"

#include "messages.h"
#include "origin.h"
#include "renew.h"

namespace looprig {
namespace {

// 50,000 edges a second, for all encoders together.
constexpr uint32_t kEdgeNs = 20000;
constexpr uint8_t kAnyEdge = 0x55;
// A line with only the internal pull-up needs this long to rise.
constexpr unsigned kPullUpUs = 20;

// From Arduino's number for an external interrupt to the chip's.
uint8_t external_interrupt(uint8_t number) {
#ifdef __AVR_ATmega2560__
  return number < 2 ? number + 4 : number - 2;
#else
  return number == 4 ? 6 : number;
#endif
}

}  // namespace

void Encoders::begin_configuration(uint32_t step_ns) {
  edges_per_step_ = static_cast<uint8_t>(step_ns / kEdgeNs + 2);
  added_ = 0;
  wanted_ = Interrupts();
}

bool Encoders::listen_to(uint8_t pin) {
  if (!DigitalPin::exists(pin)) return false;
  if (digitalPinToPCICR(pin)) {
    wanted_.pin_change |= _BV(digitalPinToPCICRbit(pin));
    wanted_.pin_change_masks[digitalPinToPCICRbit(pin)] |= _BV(digitalPinToPCMSKbit(pin));
  } else if (digitalPinToInterrupt(pin) != NOT_AN_INTERRUPT) {
    wanted_.external |= _BV(external_interrupt(digitalPinToInterrupt(pin)));
  } else {
    return false;
  }
  DigitalPin(pin).release(true);
  return true;
}

uint8_t Encoders::add(uint8_t pin_a, uint8_t pin_b) {
  if (added_ == kMaxSensors || !listen_to(pin_a) || !listen_to(pin_b)) return kNoChannel;
  const DigitalPin a(pin_a);
  const DigitalPin b(pin_b);
  for (uint8_t slot = 0; slot <= added_; ++slot) {
    const bool known = slot < added_ || slot < count_;
    if (!(known && encoders_[slot].a == a && encoders_[slot].b == b)) continue;
    if (slot == added_) ++added_;
    return slot;
  }
  ATOMIC_BLOCK(ATOMIC_FORCEON) {
    Encoder& fresh = encoders_[added_];
    renew(fresh);
    fresh.a = a;
    fresh.b = b;
    fresh.is_new = true;
  }
  return added_++;
}

void Encoders::end_configuration() {
  delayMicroseconds(kPullUpUs);
  ATOMIC_BLOCK(ATOMIC_FORCEON) {
    count_ = added_;
    interrupts_ = wanted_;
    edges_left_ = edges_per_step_;
    PCMSK0 = wanted_.pin_change_masks[0];
#ifdef PCMSK2
    PCMSK1 = wanted_.pin_change_masks[1];
    PCMSK2 = wanted_.pin_change_masks[2];
#endif
#ifdef EICRB
    EICRA = EICRB = kAnyEdge;
#endif
    PCICR = wanted_.pin_change;
    EIMSK = wanted_.external;
    for (uint8_t slot = 0; slot < count_; ++slot) {
      Encoder& encoder = encoders_[slot];
      if (encoder.is_new) encoder.counter.start(encoder.a.read(), encoder.b.read());
      encoder.is_new = false;
    }
  }
}

int32_t Encoders::read(uint8_t slot) {
  Encoder& encoder = encoders_[slot];
  uint16_t latched;
  ATOMIC_BLOCK(ATOMIC_FORCEON) { latched = encoder.latched; }
  encoder.total += static_cast<int16_t>(latched - static_cast<uint16_t>(encoder.total));
  return static_cast<int32_t>(encoder.total + first_count());
}

bool Encoders::take_lost(uint8_t slot) {
  bool lost;
  ATOMIC_BLOCK(ATOMIC_FORCEON) { lost = encoders_[slot].counter.take_lost(); }
  return lost;
}

}  // namespace looprig
