// An Uno under simavr, as a library for test/firmware/board.py. It runs only when asked, and as
// fast as it can. The UART runs at its true speed and overruns as the chip's does.
#include <avr_ioport.h>
#include <avr_uart.h>
#include <sim_hex.h>
#include <stdlib.h>
#include <string.h>

#include "sensor.h"

enum { CHANNELS = 3, BUFFER_BYTES = 1 << 16, MOST_PULSES = 1 << 12, RAM_START = 0x100 };
enum { DDRB = 0x24, PIND = 0x29, PORTD = 0x2B, MCUSR = 0x54, UCSR0A = 0xC0, UBRR0L = 0xC4 };
enum { STOP_PIN = 1 << 2, U2X0 = 1 << 1, SPARE_FLASH = 0x7000 };
enum { WDTCSR = 0x60, WDIE = 1 << 6, WDIF = 1 << 7, WATCHDOG_VECTOR = 6 };

typedef struct {
  uint64_t channel, start_cycle, cycles;
} pulse_t;

// The fields up to `pulses` are mirrored by board.py, which empties `sent` and `pulses`.
typedef struct {
  sensor_t *sensor;
  uint64_t cycle, idle_cycles;
  int32_t stop_pressed, led, baud, overruns, lowest_stack, sent_count, pulse_count;
  uint8_t sent[BUFFER_BYTES];
  pulse_t pulses[MOST_PULSES];

  avr_io_t module;
  avr_t *avr;
  avr_uart_t *uart;
  avr_cycle_count_t deadline, rose_at[CHANNELS];
  uint8_t incoming[BUFFER_BYTES], held[3], held_count;
  uint16_t incoming_head, incoming_tail;
} board_t;

static board_t *board_of(avr_t *avr) { return avr->custom.data; }

static void set_pins(board_t *b, uint8_t levels) {
  b->led = levels >> 5 & 1;
  for (int channel = 0; channel < CHANNELS; ++channel) {
    avr_cycle_count_t *rose_at = &b->rose_at[channel];
    if (levels & 2 << channel) {
      if (!*rose_at) *rose_at = b->avr->cycle;
    } else if (*rose_at) {
      if (b->pulse_count == MOST_PULSES) abort();
      b->pulses[b->pulse_count++] = (pulse_t){channel, *rose_at, b->avr->cycle - *rose_at};
      *rose_at = 0;
    }
  }
}

static void on_port_b(avr_irq_t *irq, uint32_t port, void *param) {
  board_t *b = param;
  set_pins(b, port & b->avr->data[DDRB]);
}

// Without its pull-up, the pin reads as pressed.
static uint8_t read_port_d(avr_t *avr, avr_io_addr_t address, void *param) {
  return board_of(avr)->stop_pressed ? 0 : avr->data[PORTD] & STOP_PIN;
}

// simavr always counts a parity bit, so the byte's length is set again here.
static avr_cycle_count_t time_a_byte(board_t *b) {
  const uint8_t *data = b->avr->data;
  const int bit_cycles = (data[UBRR0L] + 1) * (data[UCSR0A] & U2X0 ? 8 : 16);
  b->baud = b->avr->frequency / bit_cycles;
  return b->uart->cycles_per_byte = 10 * bit_cycles;
}

static void on_sent(avr_irq_t *irq, uint32_t byte, void *param) {
  board_t *b = param;
  time_a_byte(b);
  if (b->sent_count == BUFFER_BYTES) abort();
  b->sent[b->sent_count++] = byte;
}

// simavr's receiver holds 64 bytes and is slow to hand them over, so this replaces it. The chip
// holds two, and a third in its shift register until the next one starts.
static avr_cycle_count_t receive_byte(avr_t *avr, avr_cycle_count_t when, void *param) {
  board_t *b = param;
  const uint8_t byte = b->incoming[b->incoming_head++];
  const int more = b->incoming_head != b->incoming_tail;
  if (b->held_count + more >= 3) {
    ++b->overruns;
  } else if (avr_regbit_get(avr, b->uart->rxen)) {
    b->held[b->held_count++] = byte;
    avr_raise_interrupt(avr, &b->uart->rxc);
  }
  return more ? when + time_a_byte(b) : 0;
}

static uint8_t read_udr(avr_t *avr, avr_io_addr_t address, void *param) {
  board_t *b = board_of(avr);
  const uint8_t byte = b->held[0];
  memmove(b->held, b->held + 1, 2);
  if (b->held_count && --b->held_count) {
    avr_raise_interrupt(avr, &b->uart->rxc);
  } else {
    avr_clear_interrupt(avr, &b->uart->rxc);
    avr_regbit_clear(avr, b->uart->rxc.raised);
  }
  return byte;
}

// simavr adds `cycles` to its clock after this; what would pass the deadline is taken off first.
static void skip_sleep(avr_t *avr, avr_cycle_count_t cycles) {
  board_t *b = board_of(avr);
  const avr_cycle_count_t allowed = b->deadline > avr->cycle ? b->deadline - avr->cycle : 0;
  const avr_cycle_count_t excess = cycles > allowed ? cycles - allowed : 0;
  avr->cycle -= excess;
  b->idle_cycles += cycles - excess;
}

static avr_cycle_count_t disable_unserved_watchdog_interrupt(avr_t *avr, avr_cycle_count_t when,
                                                            void *param) {
  if (avr->data[WDTCSR] & WDIF) avr->data[WDTCSR] &= ~WDIE;
  return 0;
}

// Unlike simavr, the chip resets if the watchdog's interrupt is still pending at the next timeout.
static void on_watchdog(avr_irq_t *irq, uint32_t pending, void *param) {
  if (pending) avr_cycle_timer_register_usec(param, 15000, disable_unserved_watchdog_interrupt, 0);
}

static void on_reset(avr_io_t *module) {
  board_t *b = board_of(module->avr);
  set_pins(b, 0);
  b->incoming_head = b->incoming_tail;
  b->held_count = 0;
}

static void keep_quiet(avr_t *avr, int level, const char *format, va_list arguments) {}

board_t *board_new(unsigned seed) {
  avr_global_logger_set(keep_quiet);
  board_t *b = calloc(1, sizeof *b);
  avr_t *avr = b->avr = avr_make_mcu_by_name("atmega328p");
  avr_init(avr);
  avr->custom.data = b;
  avr->frequency = 16000000;
  avr->sleep = skip_sleep;
  b->lowest_stack = avr->ramend;
  for (int i = RAM_START; i <= avr->ramend; ++i) avr->data[i] = rand_r(&seed);

  for (avr_io_t *module = avr->io_port; module; module = module->next) {
    if (!strcmp(module->kind, "uart")) b->uart = (avr_uart_t *)module;
  }
  b->uart->flags = 0;
  avr_irq_register_notify(b->uart->io.irq + UART_IRQ_OUTPUT, on_sent, b);
  avr_irq_register_notify(
      avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('B'), IOPORT_IRQ_REG_PORT), on_port_b, b);
  avr->io[AVR_DATA_TO_IO(PIND)].r.c = read_port_d;
  avr_irq_register_notify(avr_get_interrupt_irq(avr, WATCHDOG_VECTOR), on_watchdog, avr);
  avr->io[AVR_DATA_TO_IO(b->uart->r_udr)].r.c = read_udr;
  b->module = (avr_io_t){.kind = "board", .reset = on_reset};
  avr_register_io(avr, &b->module);
  b->sensor = calloc(1, sizeof *b->sensor);
  sensor_attach(b->sensor, avr);
  return b;
}

void board_free(board_t *b) {
  avr_terminate(b->avr);
  free(b->sensor);
  free(b);
}

// A reset goes to the highest image loaded, as it does with a bootloader's fuses.
int board_load(board_t *b, const char *hex_path) {
  ihex_chunk_p chunks;
  const int count = read_ihex_chunks(hex_path, &chunks);
  if (count <= 0) return 0;
  for (int i = 0; i < count; ++i) {
    avr_loadcode(b->avr, chunks[i].data, chunks[i].size, chunks[i].baseaddr);
  }
  if (chunks[0].baseaddr > b->avr->reset_pc) b->avr->pc = b->avr->reset_pc = chunks[0].baseaddr;
  return 1;
}

void board_reset(board_t *b, int mcusr) {
  avr_reset(b->avr);
  b->avr->data[MCUSR] = mcusr;
}

// Sends the program into an endless loop.
void board_hang(board_t *b, int interrupts_on) {
  uint8_t code[] = {interrupts_on ? 0x78 : 0xF8, 0x94, 0xFF, 0xCF};  // sei or cli; rjmp .-2
  avr_loadcode(b->avr, code, sizeof code, SPARE_FLASH);
  b->avr->pc = SPARE_FLASH;
  b->avr->state = cpu_Running;
}

// Queues bytes for the line; false if they do not fit.
int board_write(board_t *b, const uint8_t *bytes, int count) {
  if ((uint16_t)(b->incoming_tail - b->incoming_head) + count >= BUFFER_BYTES) return 0;
  const int idle = b->incoming_head == b->incoming_tail;
  while (count--) b->incoming[b->incoming_tail++] = *bytes++;
  if (idle && b->incoming_head != b->incoming_tail) {
    avr_cycle_timer_register(b->avr, time_a_byte(b), receive_byte, b);
  }
  return 1;
}

// False if the program crashed.
int board_run_until(board_t *b, uint64_t cycle) {
  avr_t *avr = b->avr;
  for (b->deadline = cycle; avr->cycle < cycle;) {
    avr->run(avr);
    if (avr->state != cpu_Running && avr->state != cpu_Sleeping) return 0;
    // With interrupts off, the stack pointer may be half written.
    const int stack = avr->data[R_SPL] | avr->data[R_SPH] << 8;
    if (stack < b->lowest_stack && avr->sreg[S_I]) b->lowest_stack = stack;
  }
  b->cycle = avr->cycle;
  time_a_byte(b);
  return 1;
}
