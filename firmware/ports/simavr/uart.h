// The UART as the data sheet has it. simavr's counts 11 bits a byte, has no transmit buffer, and
// hides overruns behind a FIFO of 64 bytes.
#pragma once

#include <algorithm>
#include <deque>
#include <string>

#include "chip.h"

namespace bridge {

class Uart {
 public:
  explicit Uart(avr_t* avr) : avr_(avr) {
    for (uint16_t address = kStatus; address <= kData; ++address) make_plain_memory(avr, address);
    on_write<Uart, &Uart::write_data>(avr, kData, this);
    on_write<Uart, &Uart::write_control>(avr, kControl, this);
    on_read<Uart, &Uart::read_data>(avr, kData, this);
    on_read<Uart, &Uart::read_status>(avr, kStatus, this);
    declare_vector(avr, received_vector_, 18, kControl, 7);
    declare_vector(avr, room_vector_, 19, kControl, 5);
  }

  // A reset has cancelled the timers.
  void restart() {
    avr_->data[kControl] = 0;
    received_.clear();
    sending_.clear();
    if (!on_wire_.empty()) await_byte();
  }

  void receive(const uint8_t* data, size_t size) {
    if (on_wire_.empty() && size > 0) await_byte();
    on_wire_.insert(on_wire_.end(), data, data + size);
  }

  // A frame that is still leaving stays behind, since the simulator adds frames of its own.
  size_t take_output(char* buffer, size_t capacity) {
    const bool in_mid_frame = is_sending() || avr_->cycle < sent_at + kPauseCycles;
    const size_t whole = in_mid_frame ? output_.rfind('\0') + 1 : output_.size();
    const size_t size = output_.copy(buffer, std::min(whole, capacity));
    output_.erase(0, size);
    return size;
  }

  bool is_sending() const { return !sending_.empty(); }

  uint64_t cycles_to_hear() const { return on_wire_.size() * byte_cycles(); }

  uint32_t byte_cycles() const {
    const uint32_t divisor = (avr_->data[kDivisor] | avr_->data[kDivisor + 1] << 8) + 1;
    return 10 * divisor * (avr_->data[kStatus] & kDoubleSpeed ? 8 : 16);
  }

  uint64_t sent_at = 0;
  uint32_t overruns = 0;

 private:
  static constexpr uint16_t kStatus = 0xC0, kControl = 0xC1, kDivisor = 0xC4, kData = 0xC6;
  static constexpr uint8_t kDoubleSpeed = 0x02, kHasRoom = 0x20, kHasByte = 0x80;
  static constexpr uint8_t kTransmitterOn = 0x08, kReceiverOn = 0x10;
  // A third byte can wait in the shift register only until the next start bit.
  static constexpr size_t kReceiveDepth = 2;
  static constexpr size_t kSendDepth = 2;
  // Other interrupts can keep the firmware from its next byte for this long.
  static constexpr uint32_t kPauseCycles = 4000;

  void await_byte() {
    avr_cycle_timer_register(avr_, byte_cycles(), on_timer<Uart, &Uart::byte_arrives>, this);
  }

  uint32_t byte_arrives() {
    if (received_.size() == kReceiveDepth) {
      ++overruns;
    } else if (avr_->data[kControl] & kReceiverOn) {
      received_.push_back(on_wire_.front());
    }
    on_wire_.pop_front();
    update_interrupts();
    return on_wire_.empty() ? 0 : byte_cycles();
  }

  uint32_t byte_leaves() {
    output_.push_back(static_cast<char>(sending_.front()));
    sending_.pop_front();
    sent_at = avr_->cycle;
    update_interrupts();
    return sending_.empty() ? 0 : byte_cycles();
  }

  void write_data(uint8_t byte) {
    if (!(avr_->data[kControl] & kTransmitterOn) || sending_.size() == kSendDepth) return;
    if (sending_.empty()) {
      avr_cycle_timer_register(avr_, byte_cycles(), on_timer<Uart, &Uart::byte_leaves>, this);
    }
    sending_.push_back(byte);
    update_interrupts();
  }

  void write_control(uint8_t value) {
    avr_->data[kControl] = value;
    update_interrupts();
  }

  uint8_t read_data(uint16_t) {
    if (received_.empty()) return 0;
    const uint8_t byte = received_.front();
    received_.pop_front();
    update_interrupts();
    return byte;
  }

  uint8_t read_status(uint16_t) {
    return (avr_->data[kStatus] & kDoubleSpeed) | (sending_.size() < kSendDepth ? kHasRoom : 0) |
           (received_.empty() ? 0 : kHasByte);
  }

  void update_interrupts() {
    (received_.empty() ? clear : raise)(avr_, &received_vector_);
    (sending_.size() < kSendDepth ? raise : clear)(avr_, &room_vector_);
  }
  static void raise(avr_t* avr, avr_int_vector_t* vector) {
    if (!vector->pending) avr_raise_interrupt(avr, vector);
  }
  static void clear(avr_t* avr, avr_int_vector_t* vector) { avr_clear_interrupt(avr, vector); }

  avr_t* avr_;
  avr_int_vector_t received_vector_ = {};
  avr_int_vector_t room_vector_ = {};
  std::deque<uint8_t> on_wire_;
  std::deque<uint8_t> received_;
  std::deque<uint8_t> sending_;
  std::string output_;
};

}  // namespace bridge
