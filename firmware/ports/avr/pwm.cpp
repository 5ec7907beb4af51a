#include "pwm.h"

#include "messages.h"

namespace looprig {
namespace {

enum class Timer : uint8_t { kWide, kNarrow, kStep };

struct Wiring {
  uint8_t pin;
  Timer timer;
  uint16_t control;
  // 0 for the timer's channel A.
  uint8_t channel;
};

// The addresses of each timer's TCCRnA.
constexpr uint16_t kTimer0 = 0x44;
constexpr uint16_t kTimer1 = 0x80;

// clang-format off
#if defined(__AVR_ATmega328P__)
constexpr uint16_t kTimer2 = 0xB0;
const Wiring kWiring[] PROGMEM = {
    {9, Timer::kWide, kTimer1, 0},   {10, Timer::kWide, kTimer1, 1},
    {6, Timer::kNarrow, kTimer0, 0}, {5, Timer::kNarrow, kTimer0, 1},
    {3, Timer::kStep, kTimer2, 1}};
#elif defined(__AVR_ATmega32U4__)
constexpr uint16_t kTimer3 = 0x90;
const Wiring kWiring[] PROGMEM = {
    {9, Timer::kWide, kTimer1, 0}, {10, Timer::kWide, kTimer1, 1}, {11, Timer::kWide, kTimer1, 2},
    {5, Timer::kWide, kTimer3, 0}, {3, Timer::kStep, kTimer0, 1}};
#elif defined(__AVR_ATmega2560__)
constexpr uint16_t kTimer2 = 0xB0, kTimer3 = 0x90, kTimer4 = 0xA0, kTimer5 = 0x120;
const Wiring kWiring[] PROGMEM = {
    {11, Timer::kWide, kTimer1, 0}, {12, Timer::kWide, kTimer1, 1},
    {5, Timer::kWide, kTimer3, 0},  {2, Timer::kWide, kTimer3, 1},  {3, Timer::kWide, kTimer3, 2},
    {6, Timer::kWide, kTimer4, 0},  {7, Timer::kWide, kTimer4, 1},  {8, Timer::kWide, kTimer4, 2},
    {46, Timer::kWide, kTimer5, 0}, {45, Timer::kWide, kTimer5, 1}, {44, Timer::kWide, kTimer5, 2},
    {4, Timer::kNarrow, kTimer0, 1}, {9, Timer::kStep, kTimer2, 1}};
#endif
// clang-format on

// Registers, counted from TCCRnA.
constexpr uint8_t kClockControl = 1;
constexpr uint8_t kNarrowCompare = 3;
constexpr uint8_t kWideCount = 4;
constexpr uint8_t kWideTop = 6;
constexpr uint8_t kWideCompare = 8;
constexpr uint8_t kConnectBits = 0xFC;
constexpr uint8_t kSlowestClock = 5;
constexpr uint32_t kLongestWidePeriod = 32768;
constexpr uint32_t kHighestHz = 100000;

bool find_wiring(uint8_t pin, Wiring& found) {
  for (const Wiring& stored : kWiring) {
    memcpy_P(&found, &stored, sizeof found);
    if (found.pin == pin) return true;
  }
  return false;
}

// Clocks 1 to 5 divide by 1, 8, 64, 256 and 1024.
uint32_t counts_per_period(uint8_t clock, uint32_t hz) {
  return (F_CPU >> (clock <= 3 ? 3 * (clock - 1) : 2 * clock)) / hz;
}

// Takes the fastest clock at which a period is at most `longest`.
uint8_t choose_clock(uint32_t hz, uint32_t longest) {
  uint8_t clock = 1;
  while (clock < kSlowestClock && counts_per_period(clock, hz) > longest) ++clock;
  return clock;
}

// Fast PWM with its top in ICRn. Returns the period.
uint16_t start_wide(uint16_t control, uint32_t hz) {
  const uint8_t clock = choose_clock(hz, kLongestWidePeriod);
  const uint16_t period = static_cast<uint16_t>(counts_per_period(clock, hz));
  _MMIO_BYTE(control) = _BV(WGM11);
  _MMIO_BYTE(control + kClockControl) = _BV(WGM13) | _BV(WGM12) | clock;
  _MMIO_WORD(control + kWideTop) = period - 1;
  _MMIO_WORD(control + kWideCount) = 0;
  return period;
}

// The period is 256 counts; the margin picks the nearest frequency rather than the next lower.
uint16_t start_narrow(uint16_t control, uint32_t hz) {
  _MMIO_BYTE(control) = _BV(WGM01) | _BV(WGM00);
  _MMIO_BYTE(control + kClockControl) = choose_clock(hz, 2 * 256);
  return 256;
}

}  // namespace

void Pwm::close_all() {
  for (uint8_t i = 0; i < count_; ++i) {
    DigitalPin(channels_[i].pin).release(false);
    _MMIO_BYTE(channels_[i].control) &= ~kConnectBits;
  }
  count_ = 0;
}

bool Pwm::open(uint8_t pin, uint32_t hz, uint16_t step_counts) {
  Wiring wiring;
  if (count_ == kChannels || hz == 0 || hz > kHighestHz || !find_wiring(pin, wiring)) return false;
  Channel& channel = channels_[count_++];
  channel.pin = pin;
  channel.control = wiring.control;
  channel.compare = wiring.timer == Timer::kWide ? kWideCompare + 2 * wiring.channel
                                                 : kNarrowCompare + wiring.channel;
  channel.connect_mask = _BV(COM1A1) >> (2 * wiring.channel);
  channel.driven = false;
  channel.period = step_counts;
  if (wiring.timer == Timer::kWide) channel.period = start_wide(wiring.control, hz);
  if (wiring.timer == Timer::kNarrow) channel.period = start_narrow(wiring.control, hz);
  return true;
}

void Pwm::write(uint8_t pin, uint16_t level) {
  Channel* channel = channels_;
  while (channel->pin != pin) ++channel;
  static_assert(kFullDuty + (kFullDuty >> 12) == 0xFFFF, "the level is stretched to 16 bits");
  const uint16_t stretched = level + (level >> 12);
  const uint16_t high_counts = (static_cast<uint32_t>(stretched) * channel->period + 0x8000) >> 16;
  const uint16_t compare = high_counts == 0 ? 0 : high_counts - 1;
  const uint16_t address = channel->control + channel->compare;
  if (channel->compare >= kWideCompare) {
    _MMIO_WORD(address) = compare;
  } else {
    _MMIO_BYTE(address) = static_cast<uint8_t>(compare);
  }
  // Fast PWM has no 0 %: its shortest pulse is one count. So the pin is disconnected, and low.
  volatile uint8_t& control = _MMIO_BYTE(channel->control);
  control = high_counts == 0 ? control & ~channel->connect_mask : control | channel->connect_mask;
  if (!channel->driven) {
    channel->driven = true;
    DigitalPin(pin).drive(false);
  }
}

}  // namespace looprig
