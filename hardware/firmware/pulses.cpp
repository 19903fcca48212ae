#include "pulses.h"

#include <avr/interrupt.h>
#include <util/atomic.h>

#include "timebase.h"

namespace {

constexpr uint8_t PINS = _BV(PB1) | _BV(PB2) | _BV(PB3);

// The interrupt comes this early and then waits, so another handler cannot make an edge late.
constexpr int16_t EARLY_TICKS = 16 * timebase::TICKS_PER_US;

// Pulses start this far apart, shortest first. No two edges then fall close together, and the
// UART gets its turn between any two.
constexpr uint16_t STAGGER_TICKS = 50 * timebase::TICKS_PER_US;

struct Edge {
  uint16_t after_ticks;
  uint8_t levels;
};

Edge edges[2 * CHANNELS];
const Edge *next_edge, *end_edge;
uint16_t start_ticks;

}  // namespace

ISR(TIMER1_COMPB_vect) {
  for (; next_edge != end_edge; ++next_edge) {
    const uint16_t due = start_ticks + next_edge->after_ticks;
    OCR1B = due - EARLY_TICKS;
    if (int16_t(due - TCNT1) > EARLY_TICKS + 2) return;
    const uint8_t port = (PORTB & ~PINS) | next_edge->levels;
    while (int16_t(TCNT1 - due) < 0) {
    }
    PORTB = port;
  }
}

namespace pulses {

void begin() {
  PORTB &= ~PINS;
  DDRB |= PINS;
  TIMSK1 |= _BV(OCIE1B);
}

void send(const uint16_t widths[CHANNELS]) {
  uint8_t order[CHANNELS], count = 0;
  for (uint8_t channel = 0; channel < CHANNELS; ++channel) {
    if (!widths[channel]) continue;
    uint8_t place = count++;
    for (; place && widths[order[place - 1]] > widths[channel]; --place) {
      order[place] = order[place - 1];
    }
    order[place] = channel;
  }

  uint8_t pins = 0;
  for (uint8_t i = 0; i < count; ++i) {
    pins |= _BV(PB1 + order[i]);
    edges[i] = {i * STAGGER_TICKS, pins};
  }
  for (uint8_t i = 0; i < count; ++i) {
    pins &= ~_BV(PB1 + order[i]);
    edges[count + i] = {i * STAGGER_TICKS + widths[order[i]] / (4 / timebase::TICKS_PER_US), pins};
  }

  ATOMIC_BLOCK(ATOMIC_FORCEON) {
    next_edge = edges;
    end_edge = edges + 2 * count;
    start_ticks = TCNT1 + 2 * EARLY_TICKS;
    OCR1B = start_ticks - EARLY_TICKS;
  }
}

}  // namespace pulses
