#include "actuator.h"

#include "arithmetic.h"

namespace looprig {

bool Actuator::configure(const ConfigureActuator& config) {
  if (config.low > config.safe || config.safe > config.high || config.high > kFullDuty) {
    return false;
  }
  low_ = config.low;
  high_ = config.high;
  duty_ = safe_ = config.safe;
  return true;
}

void Actuator::set(uint16_t duty) { duty_ = clamp(duty, low_, high_); }

uint16_t Actuator::end_tick(uint16_t steps, uint8_t average_shift) {
  // A 32-bit division costs an AVR 600 cycles, which the fastest rates cannot spare.
  const uint16_t mean = steps == 1 ? static_cast<uint16_t>(sum_) : rounded_mean(sum_, steps);
  sum_ = 0;
  const bool saturated = mean == low_ || mean == high_;
  if (!saturated) {
    const uint32_t target = static_cast<uint32_t>(mean) << kAverageBits;
    if (target > average_) {
      average_ += shift_right(target - average_, average_shift);
    } else {
      average_ -= shift_right(average_ - target, average_shift);
    }
  }
  return mean;
}

}  // namespace looprig
