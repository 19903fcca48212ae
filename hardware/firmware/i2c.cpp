#include "i2c.h"

#include <Arduino.h>
#include <util/atomic.h>
#include <util/twi.h>

namespace {

constexpr uint32_t CLOCK_HZ = 400000;
constexpr uint8_t PROCEED = _BV(TWINT) | _BV(TWEN) | _BV(TWIE);

struct Transfer {
  uint8_t address_byte;
  uint8_t outgoing[2];
  uint8_t to_send;
  volatile uint8_t *into;
  uint8_t to_read;
};

Transfer transfer;
uint8_t sent;
volatile i2c::Status outcome;

void start(const Transfer &next) {
  // The last transfer's STOP takes a few microseconds to go out.
  for (uint8_t tries = 20; tries && (TWCR & _BV(TWSTO)); --tries) delayMicroseconds(2);
  ATOMIC_BLOCK(ATOMIC_FORCEON) {
    transfer = next;
    sent = 0;
    outcome = i2c::Status::Busy;
    TWCR = PROCEED | _BV(TWSTA);
  }
}

// The lines are open-drain: pulled low or let go, but never driven high.
void pull_low(uint8_t pin) {
  digitalWrite(pin, LOW);
  pinMode(pin, OUTPUT);
  delayMicroseconds(5);
}

void let_go(uint8_t pin) {
  pinMode(pin, INPUT_PULLUP);
  delayMicroseconds(5);
}

}  // namespace

ISR(TWI_vect) {
  switch (TW_STATUS) {
    case TW_START:
      TWDR = transfer.address_byte | TW_WRITE;
      TWCR = PROCEED;
      return;
    case TW_REP_START:
      TWDR = transfer.address_byte | TW_READ;
      TWCR = PROCEED;
      return;
    case TW_MT_SLA_ACK:
    case TW_MT_DATA_ACK:
      if (sent < transfer.to_send) {
        TWDR = transfer.outgoing[sent++];
        TWCR = PROCEED;
        return;
      }
      if (transfer.to_read) {
        TWCR = PROCEED | _BV(TWSTA);
        return;
      }
      outcome = i2c::Status::Done;
      break;
    case TW_MR_DATA_ACK:
      *transfer.into++ = TWDR;
      --transfer.to_read;
      // fall through
    case TW_MR_SLA_ACK:
      TWCR = transfer.to_read > 1 ? PROCEED | _BV(TWEA) : PROCEED;
      return;
    case TW_MR_DATA_NACK:
      *transfer.into = TWDR;
      outcome = i2c::Status::Done;
      break;
    default:
      outcome = i2c::Status::Failed;
  }
  TWCR = _BV(TWINT) | _BV(TWEN) | _BV(TWSTO);
}

namespace i2c {

void start_read(uint8_t address, uint8_t first_register, volatile uint8_t *into, uint8_t size) {
  start({uint8_t(address << 1), {first_register, 0}, 1, into, size});
}

void start_write(uint8_t address, uint8_t to_register, uint8_t value) {
  start({uint8_t(address << 1), {to_register, value}, 2, nullptr, 0});
}

Status status() { return outcome; }

void reset() {
  TWCR = _BV(TWINT);
  let_go(SDA);
  let_go(SCL);
  // A sensor that was cut off in mid-byte holds SDA until it has had the rest of its nine clocks.
  for (uint8_t clocks = 9; clocks && !digitalRead(SDA); --clocks) {
    pull_low(SCL);
    let_go(SCL);
  }
  // A START and a STOP put it back to idle.
  pull_low(SDA);
  let_go(SDA);

  TWSR = 0;
  TWBR = (F_CPU / CLOCK_HZ - 16) / 2;
  TWCR = _BV(TWEN);
  outcome = Status::Failed;
}

}  // namespace i2c
