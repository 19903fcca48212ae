// The stop button, between D2 and GND, and the board's LED.
#pragma once
#include <Arduino.h>

namespace panel {

inline void begin() {
  pinMode(2, INPUT_PULLUP);
  pinMode(LED_BUILTIN, OUTPUT);
}

// A new press must last 0.1 ms: the servos' wires put shorter spikes on a weakly pulled-up pin.
inline bool stop_pressed(bool was_pressed) {
  for (uint8_t looks = was_pressed ? 1 : 20; !(PIND & _BV(PD2)); delayMicroseconds(5)) {
    if (!--looks) return true;
  }
  return false;
}

// Blinks while the sensor cannot be read; otherwise lit unless the outputs are off.
inline void show(bool sensor_fault, bool outputs_off, uint32_t uptime_ms) {
  digitalWrite(LED_BUILTIN, sensor_fault ? bool(uptime_ms & 128) : !outputs_off);
}

}  // namespace panel
