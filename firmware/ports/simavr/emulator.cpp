#include "emulator.h"

#include <simavr/avr_adc.h>
#include <simavr/avr_timer.h>

#include <cstring>

namespace bridge {
namespace {

constexpr uint16_t kMomentProbe = 0x4A, kResetCause = 0x54;
constexpr uint16_t kRamStart = 0x100;
// RAM that still holds this has never been used.
constexpr uint8_t kPaint = 0xA5;
// The last word below optiboot, far above the firmware.
constexpr uint32_t kSpareFlash = 0x7DFE;
constexpr uint8_t kJumpToItself[] = {0xFF, 0xCF};
// simavr charges nothing for entering an interrupt, or for waking.
constexpr uint8_t kInterruptCycles = 4, kWakeCycles = 4;
// More than the step timer's dither, and the time for one edge to be counted.
constexpr uint32_t kMarginCycles = 300;
// A frame that a step has queued begins to leave within this.
constexpr uint32_t kQueuedCycles = 600;
// A command that has arrived reaches the pins within this, also if a step comes between.
constexpr uint32_t kObeyCycles = 12000;

avr_t* make_chip() {
  avr_global_logger_set([](avr_t*, int, const char*, va_list) {});
  avr_t* avr = avr_make_mcu_by_name("atmega328p");
  avr_init(avr);
  avr->frequency = 16000000;
  avr->vcc = avr->avcc = 5000;
  avr->aref = 3300;
  return avr;
}

}  // namespace

Emulator::Emulator(State& state, double step_cycles, uint32_t steps_per_tick, uint32_t reference_mv,
                   uint32_t reset_address)
    : state_(state),
      avr_(make_chip()),
      uart_(avr_),
      pins_(avr_),
      step_cycles_(step_cycles),
      most_steps_ahead_(steps_per_tick / 2),
      reference_mv_(reference_mv) {
  state.memory = avr_->data;
  state.flash = avr_->flash;
  avr_->reset_pc = reset_address;
  avr_->custom.data = this;
  avr_->sleep = [](avr_t* avr, avr_cycle_count_t cycles) {
    static_cast<Emulator*>(avr->custom.data)->on_sleep(cycles);
  };
  silence_pwm();
  on_write<Emulator, &Emulator::on_moment>(avr_, kMomentProbe, this);
  listener_.io.kind = "listener";
  listener_.io.reset = [](avr_io_t* io) { reinterpret_cast<ResetListener*>(io)->heard = true; };
  avr_register_io(avr_, &listener_.io);
  std::memset(avr_->data + kRamStart, kPaint, avr_->ramend + 1 - kRamStart);
}

Emulator::~Emulator() {
  avr_terminate(avr_);
  std::free(avr_);
}

// simavr's waveforms are wrong in some modes, and it writes them into the output registers. The
// engine reads the duty from the timers' registers, so Timer1 need not run at all.
void Emulator::silence_pwm() {
  for (avr_io_t* io = avr_->io_port; io; io = io->next) {
    if (std::strcmp(io->kind, "timer") != 0) continue;
    avr_timer_t* timer = reinterpret_cast<avr_timer_t*>(io);
    for (avr_timer_comp_t& channel : timer->comp) channel.com = avr_regbit_t();
  }
  for (uint16_t address = 0x80; address <= 0x8B; ++address) make_plain_memory(avr_, address);
}

void Emulator::wire_analog(uint8_t sensor, uint8_t channel) {
  analogs_.push_back({sensor, avr_io_getirq(avr_, AVR_IOCTL_ADC_GETIRQ, channel), 0, 0});
}

void Emulator::wire_encoder(uint8_t sensor, uint8_t a, uint8_t b) {
  encoders_.push_back({sensor, Shaft(avr_, pins_, a, b)});
}

void Emulator::skip_edge(uint8_t sensor) {
  for (Encoder& encoder : encoders_) {
    if (encoder.sensor == sensor) encoder.shaft.skip_edge();
  }
}

void Emulator::reset(uint8_t cause) {
  avr_reset(avr_);
  after_reset();
  avr_->data[kResetCause] = cause;
}

void Emulator::after_reset() {
  listener_.heard = false;
  uart_.restart();
  steps_unfinished_ = steps_ahead_ = 0;
  sampled_at_ = nominal_end_ = steps_left_ = state_.phase = 0;
}

// Interrupts go on, as they do when a real main loop hangs.
void Emulator::hang() {
  std::memcpy(avr_->flash + kSpareFlash, kJumpToItself, sizeof kJumpToItself);
  avr_->pc = kSpareFlash;
  avr_->state = cpu_Running;
}

void Emulator::run(uint32_t steps, const int32_t* counts) {
  const uint32_t made_already = std::min(steps, steps_ahead_);
  steps_ahead_ -= made_already;
  state_.phase += made_already;
  steps_left_ = steps - made_already;
  nominal_end_ = avr_->cycle + static_cast<uint64_t>(steps_left_ * step_cycles_);
  state_.steps = 0;
  std::memset(state_.high_steps, 0, sizeof state_.high_steps);
  aim_sensors(counts, static_cast<uint64_t>(steps * step_cycles_));
  execute();
}

void Emulator::run_until_heard() {
  busy_until_ = avr_->cycle + uart_.cycles_to_hear() + kObeyCycles;
  execute();
}

void Emulator::execute() {
  while (avr_->cycle < end_of_run()) {
    const uint8_t depth = avr_->interrupts.running_ptr;
    const int condition = avr_run(avr_);
    if (avr_->interrupts.running_ptr > depth) {
      avr_->cycle += kInterruptCycles + (slept_ ? kWakeCycles : 0);
      slept_ = false;
    }
    // Empty flash runs off its end, where a real chip would wrap round to its reset.
    if (condition == cpu_Done || condition == cpu_Crashed) avr_reset(avr_);
    if (listener_.heard) after_reset();
  }
  state_.cycles = avr_->cycle;
  state_.overruns = uart_.overruns;
  state_.byte_cycles = uart_.byte_cycles();
}

// A run ends once its last step's frames have left, or else just before the next step. After a
// tick it may make a few steps of the next run, since a late sample would cost a whole tick. While
// the firmware makes no steps, it ends by the clock.
uint64_t Emulator::end_of_run() const {
  const uint64_t next_step = sampled_at_ + static_cast<uint64_t>(step_cycles_);
  const uint64_t after_next_step = next_step + 4 * kMarginCycles;
  if (steps_left_ > 0) return std::max(nominal_end_, after_next_step);
  if (sampled_at_ == 0) return 0;
  if (steps_unfinished_ > 0) return next_step - kMarginCycles;
  const bool may_go_ahead = state_.phase == 0 && steps_ahead_ < most_steps_ahead_;
  const uint64_t latest = may_go_ahead ? after_next_step : next_step - kMarginCycles;
  const uint64_t settled = std::max(busy_until_, uart_.sent_at + kMarginCycles);
  return uart_.is_sending() ? latest : std::min(latest, settled);
}

void Emulator::aim_sensors(const int32_t* counts, uint64_t span) {
  for (Analog& analog : analogs_) analog.target = counts[analog.sensor];
  const uint64_t arrival = sampled_at_ + (nominal_end_ - avr_->cycle);
  const uint64_t left =
      arrival > avr_->cycle + kMarginCycles ? arrival - avr_->cycle - kMarginCycles : 0;
  for (Encoder& encoder : encoders_) {
    const uint32_t count = static_cast<uint32_t>(counts[encoder.sensor]);
    if (!positions_known_) encoder.shaft.place_at(count);
    encoder.shaft.move_to(count, span, left);
  }
  positions_known_ = true;
}

// See ports/shared/probe.h.
void Emulator::on_moment(uint8_t moment) { moment == 0 ? on_sampling() : on_stepped(moment == 2); }

// simavr's converter gives millivolts * 1023 / reference, rounded down.
void Emulator::on_sampling() {
  sampled_at_ = avr_->cycle;
  if (steps_left_ == 0) {
    ++steps_ahead_;
    return;
  }
  ++steps_unfinished_;
  for (Analog& analog : analogs_) {
    analog.reading += (analog.target - analog.reading) / static_cast<int32_t>(steps_left_);
    const uint32_t code = static_cast<uint32_t>(analog.reading) >> 6;
    avr_raise_irq(analog.input, (code * reference_mv_ + 1022) / 1023);
  }
  --steps_left_;
}

void Emulator::on_stepped(bool tick_ended) {
  if (steps_unfinished_ > 0) {
    --steps_unfinished_;
    busy_until_ = avr_->cycle + kQueuedCycles;
    state_.phase = tick_ended ? 0 : state_.phase + 1;
  }
  ++state_.steps;
  for (uint8_t pin = 0; pin < kDigitalPins; ++pin) state_.high_steps[pin] += pins_.is_set(pin);
}

// simavr is about to skip `cycles` to its next event, which must not carry it past the run's end.
void Emulator::on_sleep(uint64_t cycles) {
  const uint64_t end = end_of_run();
  const uint64_t allowed = std::min(cycles, end > avr_->cycle ? end - avr_->cycle : 0);
  avr_->cycle -= cycles - allowed;
  state_.sleeping_cycles += allowed + 1;
  slept_ = true;
}

}  // namespace bridge
