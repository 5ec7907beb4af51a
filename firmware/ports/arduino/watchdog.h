// The one thing that the Arduino API lacks. A chip without an entry here does not build.
#pragma once

#include <Arduino.h>

#if defined(__AVR__)
#include <avr/wdt.h>
#elif defined(ARDUINO_ARCH_ESP32)
#include <esp_task_wdt.h>
#endif

namespace looprig {

#if defined(__AVR__)

inline void start_watchdog() {
  MCUSR = 0;
  wdt_enable(WDTO_60MS);
}
inline void feed_watchdog() { wdt_reset(); }

#elif defined(ARDUINO_ARCH_RP2040)

inline void start_watchdog() { rp2040.wdt_begin(64); }
inline void feed_watchdog() { rp2040.wdt_reset(); }

#elif defined(ARDUINO_ARCH_ESP32)

// The core has set the task watchdog to bite after 5 s.
inline void start_watchdog() { esp_task_wdt_add(nullptr); }
inline void feed_watchdog() { esp_task_wdt_reset(); }

#elif defined(__IMXRT1062__)

// With a timeout field of 0 it bites after 0.5 s.
inline void start_watchdog() {
  CCM_CCGR3 |= CCM_CCGR3_WDOG1(CCM_CCGR_ON);
  WDOG1_WMCR = 0;
  WDOG1_WCR = WDOG_WCR_WDE | WDOG_WCR_SRS | WDOG_WCR_WDA;
}
inline void feed_watchdog() {
  WDOG1_WSR = 0x5555;
  WDOG1_WSR = 0xAAAA;
}

#endif

}  // namespace looprig
