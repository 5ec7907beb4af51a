// The 8-bit timer that makes the steps. Its second channel is left for PWM at the step rate.
#pragma once

#include <avr/io.h>

#ifdef TCCR2A
#define LOOPRIG_STEP_VECTOR TIMER2_OVF_vect
#define LOOPRIG_STEP_TOP OCR2A
#else
// A Leonardo has no Timer2, and its USB code needs Timer0's overflow for its delays.
#define LOOPRIG_STEP_VECTOR TIMER0_COMPA_vect
#define LOOPRIG_STEP_TOP OCR0A
#endif

namespace looprig {

constexpr uint32_t kTimerCountNs = 4000;
static_assert(F_CPU == 16000000L, "the timers and the baud rates are worked out for 16 MHz");

// Fast PWM with its top in channel A, and the clock divided by 64.
inline void start_step_timer() {
#ifdef TCCR2A
  TIMSK0 = 0;
  TCCR2A = _BV(WGM21) | _BV(WGM20);
  TCCR2B = _BV(WGM22) | _BV(CS22);
  TIMSK2 = _BV(TOIE2);
#else
  TCCR0A = _BV(WGM01) | _BV(WGM00);
  TCCR0B = _BV(WGM02) | _BV(CS01) | _BV(CS00);
  TIMSK0 |= _BV(OCIE0A);
#endif
}

}  // namespace looprig
