// The clock: the timer latches the encoders and starts the conversions, and then a step is due.
#pragma once

#include "encoders.h"
#include "messages.h"
#include "probe.h"
#include "sleep.h"
#include "step_timer.h"

namespace looprig {

class Sampler {
 public:
  void begin();
  bool configure(const Configure& timing);
  bool configure(const ConfigureSensor& sensor);
  uint16_t step_counts() const { return top_ + 1; }

  LOOPRIG_INLINE bool step_is_due() const { return steps_made_ != steps_taken_; }
  void take_step() { ++steps_taken_; }
  int32_t read(uint8_t sensor);
  bool lost_counts(uint8_t sensor) { return encoders_.take_lost(slots_[sensor] & ~kIsEncoder); }

  // The interrupts.
  LOOPRIG_INLINE void on_edge() { encoders_.on_edge(); }

  LOOPRIG_INLINE void on_timer() {
    probe::sampling();
    encoders_.on_step(static_cast<uint8_t>(steps_made_ - steps_taken_) > kMostStepsBehind);
    if (fraction_ != 0) {
      // Some steps are one count longer, so that the rate is right on average.
      carried_ += fraction_;
      LOOPRIG_STEP_TOP = top_ + (carried_ < fraction_);
    }
    if (analog_count_ == 0) {
      make_step();
    } else {
      converting_ = 0;
      convert(channels_[0]);
    }
  }

  LOOPRIG_INLINE void on_conversion() {
    uint8_t slot = converting_;
    codes_[slot++] = ADC;
    converting_ = slot;
    if (slot < analog_count_) {
      convert(channels_[slot]);
    } else {
      make_step();
    }
  }

 private:
  static constexpr uint8_t kIsEncoder = 0x80;
  static constexpr uint8_t kMostStepsBehind = 8;

  LOOPRIG_INLINE void convert(uint8_t channel) {
#ifdef __AVR_ATmega2560__
    ADCSRB = channel & _BV(MUX5);
    channel &= 7;
#endif
    ADMUX = reference_ | channel;
    ADCSRA = start_conversion_;
  }

  LOOPRIG_INLINE void make_step() {
    ++steps_made_;
    announce_work();
  }

  bool add_analog(uint8_t sensor, uint8_t pin);
  void start_sensors();

  Encoders encoders_;
  uint8_t top_ = 0;
  uint16_t fraction_ = 0;
  uint16_t carried_ = 0;
  volatile uint8_t steps_made_ = 0;
  volatile uint8_t steps_taken_ = 0;

  uint8_t sensor_count_ = 0;
  // For each sensor, its place among the encoders or among the analogue channels.
  uint8_t slots_[kMaxSensors] = {};
  uint8_t reference_ = 0;
  uint8_t start_conversion_ = 0;
  uint8_t added_analog_ = 0;
  uint8_t analog_count_ = 0;
  uint8_t converting_ = 0;
  uint8_t channels_[kMaxSensors] = {};
  volatile uint16_t codes_[kMaxSensors] = {};
};

}  // namespace looprig
