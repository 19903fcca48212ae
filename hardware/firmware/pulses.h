// Servo pulses on D9, D10 and D11.
#pragma once
#include "protocol.h"

namespace pulses {

void begin();

// Starts one pulse for each width that is not 0 (quarter microseconds). Nothing repeats it, so a
// hung program sends no pulses. The call before must be at least 3 ms ago.
void send(const uint16_t widths[CHANNELS]);

}  // namespace pulses
