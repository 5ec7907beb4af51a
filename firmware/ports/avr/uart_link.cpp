#include <avr/io.h>

#ifndef USBCON

#include "baud.h"
#include "send_buffer.h"
#include "sleep.h"
#include "uart_link.h"

namespace looprig {
namespace {

constexpr uint8_t kListening = _BV(RXEN0) | _BV(TXEN0) | _BV(RXCIE0);

SendBuffer unsent;

LOOPRIG_INLINE void resume_sending() {
  _MemoryBarrier();
  UCSR0B = kListening | _BV(UDRIE0);
}

}  // namespace

UartLink::Ring UartLink::received;

void UartLink::begin() {
  UCSR0A = _BV(U2X0);
  UBRR0 = (F_CPU / 4 / LOOPRIG_BAUD + 1) / 2 - 1;
  UCSR0B = kListening;
}

uint8_t* UartLink::reserve(uint8_t size) {
  UCSR0B = kListening;
  _MemoryBarrier();
  uint8_t* room = unsent.reserve(size);
  if (unsent.next != unsent.end) resume_sending();
  return room;
}

// The interrupt is off meanwhile, so that it is never turned on with nothing left to send.
void UartLink::send(const uint8_t* end) {
  UCSR0B = kListening;
  _MemoryBarrier();
  unsent.end = end;
  resume_sending();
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

// Sends the next byte, and turns itself off after the last. None of this changes a flag.
ISR(USART_UDRE_vect, ISR_NAKED) {
  asm volatile(R"(
      push r30
      push r31
      push r24
      lds r30, %[next]
      lds r31, %[next] + 1
      ld r24, Z+
      sts %[data], r24
      sts %[next], r30
      sts %[next] + 1, r31
      lds r31, %[end]
      cpse r30, r31
      rjmp 1f
      ldi r24, %[listening]
      sts %[control], r24
  1:  pop r24
      pop r31
      pop r30
      reti
  )" ::[next] "i"(&unsent.next),
               [end] "i"(&unsent.end), [data] "n"(_SFR_MEM_ADDR(UDR0)),
               [control] "n"(_SFR_MEM_ADDR(UCSR0B)), [listening] "n"(kListening));
}

#endif
