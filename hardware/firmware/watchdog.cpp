#include "watchdog.h"

#include <avr/interrupt.h>
#include <avr/wdt.h>

namespace {

constexpr uint32_t BITTEN = 0x5AFE0D06;

// These outlive a restart, which clears all other variables.
volatile uint32_t mark __attribute__((section(".noinit")));
volatile uint8_t cause __attribute__((section(".noinit")));

// Runs before main(): after a watchdog reset, the watchdog is still on and bites within 16 ms.
__attribute__((naked, used, section(".init3"))) void note_reset_cause() {
  cause = MCUSR;
  MCUSR = 0;
  wdt_disable();
}

}  // namespace

// The old Nano bootloader leaves the watchdog on, so after a watchdog reset it loops until the
// power is cut. This handler restarts the program without it. Only a hang with interrupts off goes
// on to the real reset, 64 ms later.
ISR(WDT_vect, ISR_NAKED) {
  asm volatile("clr __zero_reg__");
  PORTB = 0;
  TIMSK1 = 0;
  TWCR = 0;
  UCSR0B = 0;
  mark = BITTEN;
  asm volatile("jmp 0");
}

namespace watchdog {

void begin() {
  if (cause & _BV(PORF)) {
    cause = _BV(PORF);  // A rising supply sets the brown-out flag too.
  } else if (mark == BITTEN) {
    cause = _BV(WDRF);
  }
  mark = 0;
  wdt_enable(WDTO_60MS);
  WDTCSR |= _BV(WDIE);
}

void feed() { wdt_reset(); }

uint8_t reset_cause() { return cause; }

}  // namespace watchdog
