// An Uno in simavr, run a few steps at a time while its sensors move.
#pragma once

#include <simavr/sim_io.h>

#include <deque>

#include "pins.h"
#include "uart.h"

namespace bridge {

// Shared with Python. See simulator/avr/bridge.py.
struct State {
  uint8_t* memory;
  uint8_t* flash;
  uint64_t cycles;
  uint64_t sleeping_cycles;
  uint32_t overruns;
  uint32_t byte_cycles;
  uint32_t phase;
  // Over the last run: the steps that the firmware made, and in how many each pin was set.
  uint32_t steps;
  uint32_t high_steps[kDigitalPins];
};

class Emulator {
 public:
  Emulator(State& state, double step_cycles, uint32_t steps_per_tick, uint32_t reference_mv,
           uint32_t reset_address);
  ~Emulator();
  Emulator(const Emulator&) = delete;
  Emulator& operator=(const Emulator&) = delete;

  // `sensor` is its place in the counts that run() gets.
  void wire_analog(uint8_t sensor, uint8_t channel);
  void wire_encoder(uint8_t sensor, uint8_t a, uint8_t b);
  void skip_edge(uint8_t sensor);
  // `cause` is what the chip finds in MCUSR.
  void reset(uint8_t cause);
  // The next counts are where the encoders already are.
  void forget_positions() { positions_known_ = false; }
  void hang();
  void run(uint32_t steps, const int32_t* counts);
  // Lets the firmware act on what it has been sent, as far as the tick has room for that.
  void run_until_heard();

  Uart& uart() { return uart_; }
  Pins& pins() { return pins_; }

 private:
  struct Analog {
    uint8_t sensor;
    avr_irq_t* input;
    int32_t reading;
    int32_t target;
  };
  struct Encoder {
    uint8_t sensor;
    Shaft shaft;
  };
  // simavr tells its peripherals of a reset; this one is how a watchdog's reaches us.
  struct ResetListener {
    avr_io_t io;
    bool heard;
  };

  void silence_pwm();
  void after_reset();
  void aim_sensors(const int32_t* counts, uint64_t span);
  void execute();
  void on_moment(uint8_t moment);
  void on_sampling();
  void on_stepped(bool tick_ended);
  void on_sleep(uint64_t cycles);
  uint64_t end_of_run() const;

  State& state_;
  avr_t* avr_;
  Uart uart_;
  Pins pins_;
  ResetListener listener_ = {};
  double step_cycles_;
  uint32_t most_steps_ahead_;
  uint32_t reference_mv_;
  std::deque<Analog> analogs_;
  std::deque<Encoder> encoders_;
  bool positions_known_ = false;

  uint32_t steps_left_ = 0;
  uint64_t nominal_end_ = 0;
  uint64_t sampled_at_ = 0;
  uint64_t busy_until_ = 0;
  uint32_t steps_unfinished_ = 0;
  uint32_t steps_ahead_ = 0;
  bool slept_ = false;
};

}  // namespace bridge
