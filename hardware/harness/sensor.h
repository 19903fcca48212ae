// A fake MPU on simavr's I2C bus, with the bus's real speed and its usual faults.
#pragma once
#include <sim_avr.h>

// The fields up to `registers` are mirrored by test/firmware/board.py.
typedef struct {
  int16_t counts[6];    // Gyro, then acceleration, as they read at 2000°/s and 8 g.
  int32_t address;      // 0 for an unplugged sensor.
  int32_t who_am_i;
  int32_t read_only;    // Acknowledges writes and ignores them, as some other chip might.
  int32_t hang_after;   // Takes hold of SDA after this many more bytes, unless 0.
  int32_t hang_clocks;  // Then lets go after this many clocks on SCL.
  int32_t bus_hz;
  uint8_t registers[128];

  avr_t *avr;
  avr_io_write_t write_twcr;
  void *twi;
  uint8_t delayed_twcr, ddrc, pointer;
  int selected, pointer_set, holding_sda;
  avr_cycle_count_t busy_until;
} sensor_t;

void sensor_attach(sensor_t *sensor, avr_t *avr);

// What a dip in its supply does.
void sensor_reset(sensor_t *sensor);
