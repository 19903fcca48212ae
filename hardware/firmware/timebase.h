// The one clock behind samples and pulses: Timer1, running free at two ticks a microsecond.
#pragma once
#include <stdint.h>

// Holds across the clock's wrap, for moments less than 35 minutes apart.
inline bool reached(uint32_t now_us, uint32_t moment_us) {
  return int32_t(now_us - moment_us) >= 0;
}

namespace timebase {

constexpr uint8_t TICKS_PER_US = 2;

void begin();

// Call it at least every 32 ms, and never from an interrupt.
uint32_t now_us();

// Idles until `moment_us` (at most 16 ms ahead) or any interrupt, unless `has_work()`.
void idle_until(uint32_t moment_us, bool (*has_work)());

}  // namespace timebase
