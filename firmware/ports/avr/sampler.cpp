#include "sampler.h"

namespace looprig {
namespace {

constexpr uint32_t kShortestStepNs = 200000;
constexpr uint32_t kLongestStepNs = 1000000;
// A conversion and its interrupt at the slowest clock, in counts of the step timer.
constexpr uint8_t kSlowConversionCounts = 27;
constexpr uint8_t kSlowestAdcClock = 7;
constexpr uint8_t kAdcChannels = NUM_ANALOG_INPUTS == 6 ? 8 : NUM_ANALOG_INPUTS;

uint8_t reference_bits(AdcReference reference) {
  if (reference == AdcReference::kExternal) return 0;
  if (reference == AdcReference::kSupply) return _BV(REFS0);
#ifdef __AVR_ATmega2560__
  return _BV(REFS1);
#else
  return _BV(REFS1) | _BV(REFS0);
#endif
}

}  // namespace

// Nothing is converted yet: choosing a reference would short one that is wired to AREF.
void Sampler::begin() {
  top_ = kLongestStepNs / kTimerCountNs - 1;
  LOOPRIG_STEP_TOP = top_;
  start_step_timer();
}

bool Sampler::configure(const Configure& timing) {
  if (timing.step_ns < kShortestStepNs || timing.step_ns > kLongestStepNs) return false;
  const uint8_t top = static_cast<uint8_t>(timing.step_ns / kTimerCountNs - 1);
  const uint16_t fraction = (timing.step_ns % kTimerCountNs << 16) / kTimerCountNs;
  ATOMIC_BLOCK(ATOMIC_FORCEON) {
    ADCSRA = _BV(ADIF);
    analog_count_ = added_analog_ = 0;
    LOOPRIG_STEP_TOP = top_ = top;
    fraction_ = fraction;
  }
  reference_ = reference_bits(timing.adc_reference) | _BV(ADLAR);
  sensor_count_ = timing.sensors;
  encoders_.begin_configuration(timing.step_ns);
  if (sensor_count_ == 0) start_sensors();
  return true;
}

bool Sampler::configure(const ConfigureSensor& sensor) {
  if (sensor.kind == SensorKind::kAnalog) {
    if (!add_analog(sensor.index, sensor.pin)) return false;
  } else {
    const uint8_t slot = encoders_.add(sensor.pin, sensor.second_pin);
    if (slot == kNoChannel) return false;
    slots_[sensor.index] = slot | kIsEncoder;
  }
  if (sensor.index == sensor_count_ - 1) start_sensors();
  return true;
}

bool Sampler::add_analog(uint8_t sensor, uint8_t pin) {
  uint8_t channel = pin - A0;
  if (channel >= kAdcChannels || added_analog_ == kMaxSensors) return false;
#ifdef analogPinToChannel
  channel = analogPinToChannel(channel);
  if (channel > 7) return false;
#endif
  if (DigitalPin::exists(pin)) DigitalPin(pin).release(false);
  channels_[added_analog_] = channel;
  slots_[sensor] = added_analog_++;
  return true;
}

// The slowest clock is the most accurate, but the conversions delay the step.
void Sampler::start_sensors() {
  encoders_.end_configuration();
  const uint16_t slow_counts = added_analog_ * kSlowConversionCounts;
  const uint8_t clock = kSlowestAdcClock - (slow_counts > top_ / 4) - (slow_counts > top_);
  ATOMIC_BLOCK(ATOMIC_FORCEON) {
    start_conversion_ = _BV(ADEN) | _BV(ADSC) | _BV(ADIE) | clock;
    analog_count_ = added_analog_;
  }
}

// The converter puts its ten bits at the top, and a code stands for the middle of its step.
int32_t Sampler::read(uint8_t sensor) {
  const uint8_t slot = slots_[sensor];
  if (slot & kIsEncoder) return encoders_.read(slot & ~kIsEncoder);
  uint16_t code;
  ATOMIC_BLOCK(ATOMIC_FORCEON) { code = codes_[slot]; }
  return static_cast<uint16_t>(code | 32);
}

}  // namespace looprig
