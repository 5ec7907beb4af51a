// The link over the first UART. HardwareSerial would take a quarter of the cycles at 1 kHz.
#pragma once

#include <avr/cpufunc.h>
#include <avr/io.h>

#include "board.h"

#ifdef USART0_RX_vect
#define USART_RX_vect USART0_RX_vect
#define USART_UDRE_vect USART0_UDRE_vect
#endif

extern "C" void USART_RX_vect();

namespace looprig {

class UartLink {
 public:
  // The receiver's interrupt moves the head, and deliver() the tail.
  struct Ring {
    volatile uint8_t head;
    volatile uint8_t tail;
    // Commands come in bursts, and wait here while a step runs.
    uint8_t bytes[32 + 12 * kMaxActuators];
  };

  static void begin();
  static uint8_t* reserve(uint8_t size);
  static void send(const uint8_t* end);

  // Offers the bytes that lie in one piece. False if there were no others.
  LOOPRIG_INLINE static bool deliver(Board& board) {
    const uint8_t oldest = received.tail;
    const uint8_t beyond = received.head;
    if (oldest == beyond) return false;
    _MemoryBarrier();
    const uint8_t* bytes = received.bytes;
    const uint8_t end = beyond < oldest ? sizeof received.bytes : beyond;
    uint8_t left = static_cast<uint8_t>(board.receive(bytes + oldest, bytes + end) - bytes);
    _MemoryBarrier();
    if (left == sizeof received.bytes) left = 0;
    received.tail = left;
    return left != beyond;
  }

  // For interrupts that outrank the receiver's, since two of them in a row would overrun it. Its
  // handler keeps every register, and nothing can come between its reti and the cli.
  LOOPRIG_INLINE static void serve_receiver() {
    while (UCSR0A & _BV(RXC0)) asm volatile("call %x0\n cli" ::"i"(USART_RX_vect) : "memory");
  }

  static Ring received;
};

}  // namespace looprig
