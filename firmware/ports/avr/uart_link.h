// The link over the first UART. HardwareSerial would take a quarter of the cycles at 1 kHz.
#pragma once

#include <avr/io.h>

#include "board.h"
#include "byte_ring.h"

#ifdef USART0_RX_vect
#define USART_RX_vect USART0_RX_vect
#define USART_UDRE_vect USART0_UDRE_vect
#endif

extern "C" void USART_RX_vect();

namespace looprig {

class UartLink {
 public:
  // Commands come in bursts, and wait here while a step runs.
  using Received = ByteRing<32 + 12 * kMaxActuators>;

  static void begin();
  static void send(const uint8_t* frame, uint8_t size);
  LOOPRIG_INLINE static bool has_input() { return !received.empty(); }
  LOOPRIG_INLINE static void deliver(Board& board) {
    received.offer(
        [&](const uint8_t* next, const uint8_t* end) { return board.receive(next, end); });
  }

  // For interrupts that outrank the receiver's, since two of them in a row would overrun it. Its
  // handler keeps every register, and nothing can come between its reti and the cli.
  LOOPRIG_INLINE static void serve_receiver() {
    while (UCSR0A & _BV(RXC0)) asm volatile("call %x0\n cli" ::"i"(USART_RX_vect) : "memory");
  }

  static Received received;
};

}  // namespace looprig
