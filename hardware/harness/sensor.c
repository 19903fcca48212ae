#include "sensor.h"

#include <avr_ioport.h>
#include <avr_twi.h>
#include <sim_time.h>
#include <string.h>

enum { PINC = 0x26, TWBR = 0xB8, TWCR = 0xBC };
enum { SDA = 1 << 4, SCL = 1 << 5 };
enum { TWEN = 1 << 2, TWSTO = 1 << 4, TWSTA = 1 << 5, TWINT = 1 << 7 };
enum { GYRO_CONFIG = 0x1B, ACCEL_CONFIG, ACCEL_OUT = 0x3B, GYRO_OUT = 0x43 };
enum { PWR_MGMT_1 = 0x6B, WHO_AM_I = 0x75, RESET = 0x80, SLEEP = 0x40 };

void sensor_reset(sensor_t *s) {
  memset(s->registers, 0, sizeof s->registers);
  // An MPU-6050 starts asleep, and its successors awake.
  s->registers[PWR_MGMT_1] = s->who_am_i == 0x68 ? SLEEP : 0x01;
}

static void latch(sensor_t *s, int to, const int16_t *counts, int config, int counts_range) {
  const int range = s->registers[config] >> 3 & 3;
  for (int axis = 0; axis < 3; ++axis) {
    int value = counts[axis] * (1 << counts_range) / (1 << range);
    value = value > INT16_MAX ? INT16_MAX : value < INT16_MIN ? INT16_MIN : value;
    s->registers[to + 2 * axis] = value >> 8;
    s->registers[to + 2 * axis + 1] = value;
  }
}

static void write_register(sensor_t *s, uint8_t value) {
  if (s->read_only) return;
  if (s->pointer == PWR_MGMT_1 && value & RESET) {
    sensor_reset(s);
    s->busy_until = s->avr->cycle + avr_usec_to_cycles(s->avr, 100000);
  } else if (s->avr->cycle >= s->busy_until) {
    s->registers[s->pointer++ & 127] = value;
  }
}

static void on_bus(avr_irq_t *irq, uint32_t value, void *param) {
  sensor_t *s = param;
  const avr_twi_msg_t message = ((avr_twi_msg_irq_t){.u.v = value}).u.twi;
  avr_irq_t *answer = irq - TWI_IRQ_OUTPUT + TWI_IRQ_INPUT;
  if (message.msg & TWI_COND_START) {
    s->selected = message.addr >> 1 == s->address;
    s->pointer_set = 0;
    s->registers[WHO_AM_I] = s->who_am_i;
    if (!(s->registers[PWR_MGMT_1] & SLEEP)) {
      latch(s, GYRO_OUT, s->counts, GYRO_CONFIG, 3);
      latch(s, ACCEL_OUT, s->counts + 3, ACCEL_CONFIG, 2);
    }
  }
  if (!s->selected || message.msg & TWI_COND_STOP) return;
  if (message.msg & TWI_COND_READ) {
    const uint8_t byte = s->address ? s->registers[s->pointer++ & 127] : 0xFF;
    avr_raise_irq(answer, avr_twi_irq_msg(TWI_COND_READ, message.addr, byte));
    return;
  }
  if (message.msg & TWI_COND_WRITE) {
    if (s->pointer_set) write_register(s, message.data);
    else s->pointer = message.data;
    s->pointer_set = 1;
  }
  avr_raise_irq(answer, avr_twi_irq_msg(TWI_COND_ACK, message.addr, 1));
}

static avr_cycle_count_t finish_step(avr_t *avr, avr_cycle_count_t when, void *param) {
  sensor_t *s = param;
  s->write_twcr(avr, TWCR, s->delayed_twcr, s->twi);
  return 0;
}

// simavr takes 1 µs a bit whatever the clock, and its bus cannot hang. So each step that the
// firmware starts is held back here: for the rest of its true length, or for good.
static void on_twcr(avr_t *avr, avr_io_addr_t address, uint8_t value, void *param) {
  sensor_t *s = param;
  avr_cycle_timer_cancel(avr, finish_step, s);
  if ((value & (TWINT | TWEN | TWSTO)) != (TWINT | TWEN)) {
    s->write_twcr(avr, address, value, s->twi);
    return;
  }
  if (s->hang_after && !(value & TWSTA) && !--s->hang_after) s->holding_sda = 1;
  if (s->holding_sda) return;
  const int bit_cycles = 16 + 2 * avr->data[TWBR];
  s->bus_hz = avr->frequency / bit_cycles;
  s->delayed_twcr = value;
  avr_cycle_timer_register(avr, value & TWSTA ? bit_cycles : 9 * (bit_cycles - 16), finish_step, s);
}

static void on_direction(avr_irq_t *irq, uint32_t ddrc, void *param) {
  sensor_t *s = param;
  // The port drives the pins only while the I2C unit is off.
  const int clocked = s->ddrc & ~ddrc & SCL && !(s->avr->data[TWCR] & TWEN);
  if (clocked && s->holding_sda && --s->hang_clocks <= 0) s->holding_sda = 0;
  s->ddrc = ddrc;
}

static uint8_t read_lines(avr_t *avr, avr_io_addr_t address, void *param) {
  sensor_t *s = param;
  return (SDA | SCL) & ~s->ddrc & ~(s->holding_sda ? SDA : 0);
}

void sensor_attach(sensor_t *s, avr_t *avr) {
  s->avr = avr;
  s->address = s->who_am_i = 0x68;
  sensor_reset(s);
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_TWI_GETIRQ(0), TWI_IRQ_OUTPUT), on_bus, s);
  avr_irq_register_notify(
      avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('C'), IOPORT_IRQ_DIRECTION_ALL), on_direction, s);
  s->write_twcr = avr->io[AVR_DATA_TO_IO(TWCR)].w.c;
  s->twi = avr->io[AVR_DATA_TO_IO(TWCR)].w.param;
  avr->io[AVR_DATA_TO_IO(TWCR)].w.c = on_twcr;
  avr->io[AVR_DATA_TO_IO(TWCR)].w.param = s;
  avr->io[AVR_DATA_TO_IO(PINC)].r.c = read_lines;
  avr->io[AVR_DATA_TO_IO(PINC)].r.param = s;
}
