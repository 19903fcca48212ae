// Register reads and writes on A4 (SDA) and A5 (SCL), at 400 kHz, in the background.
// Wire is not used: it blocks, and waits for the bus inside its interrupt, which on a stuck bus
// would stretch a servo's pulse.
#pragma once
#include <stdint.h>

namespace i2c {

enum class Status : uint8_t { Done, Busy, Failed };

void start_read(uint8_t address, uint8_t first_register, volatile uint8_t *into, uint8_t size);
void start_write(uint8_t address, uint8_t to_register, uint8_t value);

// Stays Busy for ever on a hung bus: the caller keeps the time.
Status status();

// Abandons any transfer, and frees a bus that a sensor holds low. Takes under 0.3 ms.
void reset();

}  // namespace i2c
