// An MPU-6050, 6500 or 9250, or a clone, at address 0x68 or 0x69. It never blocks: each sample
// period either reads the sensor or takes one step towards setting it up again.
#pragma once
#include "protocol.h"

namespace imu {

constexpr uint16_t GYRO_RANGE_DPS = 2000;
constexpr uint8_t ACCEL_RANGE_G = 8;

// A read takes 0.7 ms; one that is not over by now has hung.
constexpr uint16_t PATIENCE_US = 2000;

enum class Outcome : uint8_t { Pending, Good, Fault };

void begin();

// Call once every SAMPLE_US, and then poll() until it is no longer Pending.
void start();

// Fills `counts` only with Good.
Outcome poll(bool overdue, Counts &counts);

// WHO_AM_I, or 0 if no sensor answers.
uint8_t identity();

}  // namespace imu
