#include "uid.h"

#include <Arduino.h>
#include <avr/eeprom.h>

#include "framing.h"

namespace {

struct Record {
  uint32_t uid;
  uint16_t crc;  // Tells ours from whatever another sketch left there.
};

uint32_t fnv1a(uint32_t hash, uint8_t byte) { return (hash ^ byte) * 16777619UL; }

// Unused RAM wakes in a pattern that differs between chips, and an open analog pin is noisy.
uint32_t draw() {
  uint32_t hash = 2166136261UL;
  for (uint16_t address = RAMSTART; address <= RAMEND; ++address) {
    hash = fnv1a(hash, *reinterpret_cast<volatile uint8_t *>(address));
  }
  for (uint8_t i = 0; i < 32; ++i) hash = fnv1a(hash, analogRead(A0));
  return hash;
}

}  // namespace

uint32_t load_uid() {
  Record record;
  void *const place = reinterpret_cast<void *>(E2END + 1 - sizeof record);
  eeprom_read_block(&record, place, sizeof record);
  if (record.crc != crc16(&record.uid, sizeof record.uid)) {
    record.uid = draw();
    record.crc = crc16(&record.uid, sizeof record.uid);
    eeprom_update_block(&record, place, sizeof record);
  }
  return record.uid;
}
