// The port for the Uno, Nano, Mega and Leonardo. Interrupts only move bytes and take readings.
#include <avr/wdt.h>

#include "board.h"
#include "origin.h"
#include "pwm.h"
#include "sampler.h"

#ifdef USBCON
#include "stream_link.h"
#else
#include "uart_link.h"
#endif

namespace looprig {

const Origin kOrigin PROGMEM = {"origin:", 0, 0};

namespace {

#ifdef USBCON
StreamLink link;
#else
UartLink link;
#endif
Sampler sampler;
Pwm pwm;
DigitalPin stop_pin;
Port port;
Board board(port, first_tick());

#ifdef USBCON

// An uploader closes the port at 1200 baud, and then the watchdog must start the bootloader.
bool wants_bootloader() { return Serial.baud() == 1200 && !Serial.dtr(); }
void idle() { link.flush(); }
LOOPRIG_INLINE void serve_receiver() {}

#else

bool wants_bootloader() { return false; }
void idle() { sleep_until_work(); }
LOOPRIG_INLINE void serve_receiver() { link.serve_receiver(); }

#endif

void step() {
  sampler.take_step();
  board.step();
  probe::show_mode(board.rig());
  probe::stepped(board.rig());
  // A board that cannot keep up would never read a Stop, so that ends in a reset too.
  if (!sampler.step_is_due() && !wants_bootloader()) wdt_reset();
}

}  // namespace

BoardModel Port::model() const { return BoardModel::LOOPRIG_MODEL; }
uint8_t* Port::reserve(uint8_t size) { return link.reserve(size); }
void Port::send(const uint8_t* end) { link.send(end); }

bool Port::configure(const Configure& timing) {
  pwm.close_all();
  for (uint8_t pin = 0; DigitalPin::exists(pin); ++pin) {
    if (DigitalPin(pin).driven()) DigitalPin(pin).release(false);
  }
  stop_pin = DigitalPin();
  if (timing.emergency_stop_pin != kNoPin) {
    if (!DigitalPin::exists(timing.emergency_stop_pin)) return false;
    stop_pin = DigitalPin(timing.emergency_stop_pin);
    stop_pin.release(true);
  }
  return sampler.configure(timing);
}

bool Port::configure_sensor(const ConfigureSensor& sensor) { return sampler.configure(sensor); }
bool Port::open_pwm(uint8_t pin, uint32_t hz) { return pwm.open(pin, hz, sampler.step_counts()); }
bool Port::open_switch(uint8_t pin) { return DigitalPin::exists(pin); }

int32_t Port::read(uint8_t sensor) { return sampler.read(sensor); }
bool Port::lost_counts(uint8_t sensor) { return sampler.lost_counts(sensor); }
bool Port::emergency_stop() { return stop_pin.read(); }
void Port::write_pwm(uint8_t pin, uint16_t level) { pwm.write(pin, level); }
void Port::write_switch(uint8_t pin, bool high) { DigitalPin(pin).drive(high); }

}  // namespace looprig

using namespace looprig;

void setup() {
  MCUSR = 0;
  wdt_enable(WDTO_60MS);
  set_sleep_mode(SLEEP_MODE_IDLE);
  sleep_enable();
  link.begin();
  sampler.begin();
  board.announce();
}

void loop() {
  for (;;) {
    forget_work();
    if (sampler.step_is_due()) {
      step();
      continue;
    }
    const bool has_more = link.deliver(board);
    probe::show_mode(board.rig());
    if (!has_more) idle();
  }
}

ISR(LOOPRIG_STEP_VECTOR) {
  sampler.on_timer();
  serve_receiver();
}
ISR(ADC_vect) { sampler.on_conversion(); }
ISR(PCINT0_vect) {
  sampler.on_edge();
  serve_receiver();
}

#ifdef PCINT2_vect
ISR(PCINT1_vect, ISR_ALIASOF(PCINT0_vect));
ISR(PCINT2_vect, ISR_ALIASOF(PCINT0_vect));
#endif
#ifdef INT6_vect
ISR(INT0_vect, ISR_ALIASOF(PCINT0_vect));
ISR(INT1_vect, ISR_ALIASOF(PCINT0_vect));
ISR(INT2_vect, ISR_ALIASOF(PCINT0_vect));
ISR(INT3_vect, ISR_ALIASOF(PCINT0_vect));
ISR(INT6_vect, ISR_ALIASOF(PCINT0_vect));
#endif
#ifdef INT5_vect
ISR(INT4_vect, ISR_ALIASOF(PCINT0_vect));
ISR(INT5_vect, ISR_ALIASOF(PCINT0_vect));
#endif
