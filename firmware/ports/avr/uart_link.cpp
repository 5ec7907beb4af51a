#include <avr/io.h>

#ifndef USBCON

#include "baud.h"
#include "sleep.h"
#include "uart_link.h"

namespace looprig {
namespace {

constexpr uint8_t kListening = _BV(RXEN0) | _BV(TXEN0) | _BV(RXCIE0);

ByteRing<kSendRingBytes> unsent;

}  // namespace

UartLink::Received UartLink::received;

void UartLink::begin() {
  UCSR0A = _BV(U2X0);
  UBRR0 = (F_CPU / 4 / LOOPRIG_BAUD + 1) / 2 - 1;
  UCSR0B = kListening;
}

void UartLink::send(const uint8_t* frame, uint8_t size) {
  unsent.push(frame, size);
  UCSR0B = kListening | _BV(UDRIE0);
}

}  // namespace looprig

using namespace looprig;

// These two run for every byte, and the compiler's versions take half as long again.

// Pushes the byte if there is room, and does announce_work() if it ends a frame.
ISR(USART_RX_vect, ISR_NAKED) {
  asm volatile(R"(
      push r30
      in r30, __SREG__
      push r30
      push r31
      push r24
      lds r24, %[data]
      lds r30, %[head]
      clr r31
      subi r30, lo8(-(%[bytes]))
      sbci r31, hi8(-(%[bytes]))
      st Z+, r24
      tst r24
      brne 1f
      sbi %[work], 0
  1:  subi r30, lo8(%[bytes])
      cpi r30, %[size]
      brne 2f
      clr r30
  2:  lds r31, %[tail]
      cpse r30, r31
      sts %[head], r30
      pop r24
      pop r31
      pop r30
      out __SREG__, r30
      pop r30
      reti
  )" ::[head] "i"(&UartLink::received.head),
               [tail] "i"(&UartLink::received.tail), [bytes] "i"(UartLink::received.bytes),
               [size] "n"(sizeof UartLink::received.bytes), [data] "n"(_SFR_MEM_ADDR(UDR0)),
               [work] "n"(_SFR_IO_ADDR(GPIOR0)));
}

// Sends the oldest unsent byte or, with none left, turns itself off.
ISR(USART_UDRE_vect, ISR_NAKED) {
  asm volatile(R"(
      push r30
      in r30, __SREG__
      push r30
      push r31
      lds r30, %[tail]
      lds r31, %[head]
      cp r30, r31
      breq 3f
      mov r31, r30
      inc r31
      cpi r31, %[size]
      brne 1f
      clr r31
  1:  sts %[tail], r31
      clr r31
      subi r30, lo8(-(%[bytes]))
      sbci r31, hi8(-(%[bytes]))
      ld r30, Z
      sts %[data], r30
  2:  pop r31
      pop r30
      out __SREG__, r30
      pop r30
      reti
  3:  ldi r30, %[listening]
      sts %[control], r30
      rjmp 2b
  )" ::[head] "i"(&unsent.head),
               [tail] "i"(&unsent.tail), [bytes] "i"(unsent.bytes), [size] "n"(kSendRingBytes),
               [data] "n"(_SFR_MEM_ADDR(UDR0)), [control] "n"(_SFR_MEM_ADDR(UCSR0B)),
               [listening] "n"(kListening));
}

#endif
