// Restarts a program that hangs, and says why the board last started.
#pragma once
#include <stdint.h>

namespace watchdog {

// From here on, feed() must be called every 64 ms.
void begin();
void feed();

// IDENTITY's reset_cause. The Uno's stock bootloader erases the causes of real resets.
uint8_t reset_cause();

}  // namespace watchdog
