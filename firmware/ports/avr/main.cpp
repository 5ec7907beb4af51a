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

class AvrPort final : public Port {
 public:
  BoardModel model() const override { return BoardModel::LOOPRIG_MODEL; }
  void send(const uint8_t* frame, uint8_t size) override { link.send(frame, size); }

  bool configure(const Configure& timing) override {
    pwm_.close_all();
    for (uint8_t pin = 0; DigitalPin::exists(pin); ++pin) {
      if (DigitalPin(pin).driven()) DigitalPin(pin).release(false);
    }
    emergency_stop_ = DigitalPin();
    if (timing.emergency_stop_pin != kNoPin) {
      if (!DigitalPin::exists(timing.emergency_stop_pin)) return false;
      emergency_stop_ = DigitalPin(timing.emergency_stop_pin);
      emergency_stop_.release(true);
    }
    return sampler.configure(timing);
  }
  bool configure_sensor(const ConfigureSensor& sensor) override {
    return sampler.configure(sensor);
  }
  bool open_pwm(uint8_t pin, uint32_t hz) override {
    return pwm_.open(pin, hz, sampler.step_counts());
  }
  bool open_switch(uint8_t pin) override { return DigitalPin::exists(pin); }

  int32_t read(uint8_t sensor) override { return sampler.read(sensor); }
  bool lost_counts(uint8_t sensor) override { return sampler.lost_counts(sensor); }
  bool emergency_stop() override { return emergency_stop_.read(); }
  void write_pwm(uint8_t pin, uint16_t level) override { pwm_.write(pin, level); }
  void write_switch(uint8_t pin, bool high) override { DigitalPin(pin).drive(high); }

 private:
  Pwm pwm_;
  DigitalPin emergency_stop_;
};

AvrPort port;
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
    if (sampler.step_is_due()) {
      step();
    } else if (link.has_input()) {
      link.deliver(board);
      probe::show_mode(board.rig());
    } else {
      idle();
    }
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
