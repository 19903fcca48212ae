// A number that tells this board from others.
#pragma once
#include <stdint.h>

// Drawn at the first boot, which takes 30 ms, and kept in the last six bytes of the EEPROM.
uint32_t load_uid();
