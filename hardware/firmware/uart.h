// The serial line: 500000 baud, 8N1. A byte lasts only 320 cycles, and with Serial, a burst from
// the host would take all of them.
#pragma once
#include <stdint.h>

namespace uart {

void begin();

uint8_t available();

// Only while available().
uint8_t read();

// Queues the bytes without waiting. There is room for 255.
void write(const uint8_t *bytes, uint8_t size);

// Bytes that are still to go out.
uint8_t queued();

}  // namespace uart
