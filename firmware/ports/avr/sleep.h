// The main loop sleeps until an interrupt has work for it. Most interrupts only move a byte.
#pragma once

#include <avr/cpufunc.h>
#include <avr/interrupt.h>
#include <avr/sleep.h>

#include "list.h"

namespace looprig {

// The flag is in a register, whose bits an instruction can set and test.
LOOPRIG_INLINE void announce_work() { GPIOR0 |= 1; }
// Call before looking for work.
LOOPRIG_INLINE void forget_work() { GPIOR0 = 0; }

// No interrupt can come between sei and sleep, so no work is left waiting.
LOOPRIG_INLINE void sleep_until_work() {
  cli();
  while (!(GPIOR0 & 1)) {
    sei();
    sleep_cpu();
    // simavr takes a waiting interrupt one instruction later than the chip does.
    _NOP();
    cli();
  }
  sei();
}

}  // namespace looprig
