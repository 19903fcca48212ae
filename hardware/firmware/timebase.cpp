#include "timebase.h"

#include <avr/interrupt.h>
#include <avr/sleep.h>
#include <util/atomic.h>

EMPTY_INTERRUPT(TIMER1_COMPA_vect)  // Only ends the sleep.

namespace timebase {
namespace {

// Wraps 4.2 s after boot, so that every run and every test goes through a wrap.
uint32_t clock_us = -(1UL << 22);

uint16_t ticks_at(uint32_t moment_us) { return uint16_t(moment_us) * TICKS_PER_US; }

}  // namespace

void begin() {
  TIMSK0 = 0;  // Nothing uses millis(), and its interrupt would only get in the way.
  TCCR1B = 0;
  TCCR1A = 0;
  TCNT1 = ticks_at(clock_us);
  TCCR1B = _BV(CS11);
  TIMSK1 = _BV(OCIE1A);
  set_sleep_mode(SLEEP_MODE_IDLE);
  sleep_enable();
}

uint32_t now_us() {
  uint16_t ticks;
  ATOMIC_BLOCK(ATOMIC_FORCEON) { ticks = TCNT1; }
  clock_us += uint16_t(ticks - ticks_at(clock_us)) / TICKS_PER_US;
  return clock_us;
}

void idle_until(uint32_t moment_us, bool (*has_work)()) {
  const uint16_t alarm = ticks_at(moment_us);
  cli();
  OCR1A = alarm;
  if (int16_t(alarm - TCNT1) > 2 && !has_work()) {
    // The instruction after `sei` runs before any interrupt, so no wake-up is lost in between.
    sei();
    sleep_cpu();
  }
  sei();
}

}  // namespace timebase
