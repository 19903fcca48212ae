#include "imu.h"

#include "i2c.h"

namespace imu {
namespace {

enum Register : uint8_t {
  SMPLRT_DIV = 0x19,
  CONFIG = 0x1A,
  GYRO_CONFIG = 0x1B,
  ACCEL_CONFIG = 0x1C,
  ACCEL_CONFIG_2 = 0x1D,
  ACCEL_XOUT_H = 0x3B,
  PWR_MGMT_1 = 0x6B,
  WHO_AM_I = 0x75,
};

constexpr uint8_t GYRO_2000_DPS = 3 << 3, ACCEL_8_G = 2 << 3, RANGE_BITS = 3 << 3;

// Just under the 100 Hz that sampling allows. It delays the gyro by 2.8 ms on an MPU-6050 and by
// 3.9 ms on a 6500 or 9250, and a reading is on average another 0.5 ms old.
constexpr uint8_t LOW_PASS = 2;

struct Setting {
  Register to;
  uint8_t value;
  uint8_t then_wait_ms;
};

const Setting SETTINGS[] = {
    {PWR_MGMT_1, 0x80, 100},  // Reset, since another sketch may have left offsets behind.
    {PWR_MGMT_1, 0x01, 10},   // Wake, on the gyro's clock.
    {SMPLRT_DIV, 0, 0},       // Refresh the readings at 1 kHz.
    {CONFIG, LOW_PASS, 0},
    {ACCEL_CONFIG_2, LOW_PASS, 0},  // On an MPU-6050 this is a threshold that nothing uses.
    {GYRO_CONFIG, GYRO_2000_DPS, 0},
    {ACCEL_CONFIG, ACCEL_8_G, 50},  // The gyro takes 35 ms to start.
};
constexpr uint8_t SETTING_COUNT = sizeof SETTINGS / sizeof *SETTINGS;

// Setting up takes 0.2 s, so a glitch or two only costs those samples.
constexpr uint8_t FAILURES_BEFORE_SETUP = 3;

enum class Phase : uint8_t { Probing, SettingUp, Reading, Checking };

Phase phase = Phase::Probing;
uint8_t address = 0x68;
uint8_t who_am_i, next_setting, periods_to_wait, failures;
bool waiting;
volatile uint8_t readings[14];  // Big-endian: acceleration, temperature, rate.
volatile uint8_t reply[2];

int16_t word_at(uint8_t index) { return uint16_t(readings[index]) << 8 | readings[index + 1]; }

Outcome fail() {
  i2c::reset();
  if (failures < FAILURES_BEFORE_SETUP) ++failures;
  const bool give_up = failures == FAILURES_BEFORE_SETUP;
  if (phase == Phase::Probing) {
    address ^= 1;
    if (give_up) who_am_i = 0;
  } else if (phase == Phase::SettingUp || give_up) {
    // The other address goes first, so that another chip on this one cannot hide the sensor.
    address ^= 1;
    phase = Phase::Probing;
    failures = 0;
  } else {
    phase = Phase::Reading;
  }
  return Outcome::Fault;
}

}  // namespace

void begin() { i2c::reset(); }

void start() {
  waiting = periods_to_wait;
  if (waiting) {
    --periods_to_wait;
  } else if (phase == Phase::Probing) {
    i2c::start_read(address, WHO_AM_I, reply, 1);
  } else if (phase == Phase::SettingUp) {
    const Setting &setting = SETTINGS[next_setting];
    i2c::start_write(address, setting.to, setting.value);
    periods_to_wait = setting.then_wait_ms / (SAMPLE_US / 1000);
  } else {
    i2c::start_read(address, ACCEL_XOUT_H, readings, sizeof readings);
  }
}

Outcome poll(bool overdue, Counts &counts) {
  if (waiting) return Outcome::Fault;
  const i2c::Status status = i2c::status();
  if (status == i2c::Status::Busy && !overdue) return Outcome::Pending;
  // A sensor may reset before it acknowledges the order to. The range check catches a real fault.
  const bool excused = phase == Phase::SettingUp && next_setting == 0;
  if (status != i2c::Status::Done) {
    if (!excused) return fail();
    i2c::reset();
  }

  switch (phase) {
    case Phase::Probing:
      // Clones give all sorts of values, so only the range check decides whether this is a sensor.
      who_am_i = reply[0];
      next_setting = failures = 0;
      phase = Phase::SettingUp;
      return Outcome::Fault;
    case Phase::SettingUp:
      if (++next_setting == SETTING_COUNT) phase = Phase::Reading;
      return Outcome::Fault;
    case Phase::Reading:
      // A dip in its supply puts a sensor to sleep, or back to 250°/s, where rates read eight
      // times too high. So a reading counts only if the ranges are still ours after it.
      i2c::start_read(address, GYRO_CONFIG, reply, 2);
      phase = Phase::Checking;
      return Outcome::Pending;
    case Phase::Checking:
      break;
  }

  if (reply[0] != GYRO_2000_DPS || (reply[1] & RANGE_BITS) != ACCEL_8_G) return fail();
  phase = Phase::Reading;
  failures = 0;
  for (uint8_t axis = 0; axis < 3; ++axis) {
    counts.accel[axis] = word_at(2 * axis);
    counts.gyro[axis] = word_at(8 + 2 * axis);
  }
  return Outcome::Good;
}

uint8_t identity() { return who_am_i; }

}  // namespace imu
