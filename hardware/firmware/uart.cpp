#include "uart.h"

#include <avr/interrupt.h>
#include <util/atomic.h>

namespace {

constexpr uint32_t BAUD = 500000;

// The indices wrap by themselves.
struct Ring {
  volatile uint8_t bytes[256];
  volatile uint8_t head, tail;
};

Ring incoming, outgoing;

}  // namespace

// A full ring would be lost whole, which the decoder rides out like any other damage.
ISR(USART_RX_vect) { incoming.bytes[incoming.tail++] = UDR0; }

ISR(USART_UDRE_vect) {
  if (outgoing.head == outgoing.tail) {
    UCSR0B &= ~_BV(UDRIE0);
  } else {
    UDR0 = outgoing.bytes[outgoing.head++];
  }
}

namespace uart {

void begin() {
  UCSR0A = 0;
  UBRR0 = F_CPU / 16 / BAUD - 1;
  UCSR0C = _BV(UCSZ01) | _BV(UCSZ00);
  UCSR0B = _BV(RXEN0) | _BV(TXEN0) | _BV(RXCIE0);
}

uint8_t available() { return incoming.tail - incoming.head; }

uint8_t read() { return incoming.bytes[incoming.head++]; }

void write(const uint8_t *bytes, uint8_t size) {
  uint8_t tail = outgoing.tail;
  while (size--) outgoing.bytes[tail++] = *bytes++;
  outgoing.tail = tail;
  ATOMIC_BLOCK(ATOMIC_FORCEON) { UCSR0B |= _BV(UDRIE0); }
}

uint8_t queued() { return outgoing.tail - outgoing.head; }

}  // namespace uart
