#include "board.h"

#define UART_DATA REGISTER(0x40004000)
#define UART_STATE REGISTER(0x40004004)
#define UART_CONTROL REGISTER(0x40004008)
enum { TRANSMITTER_FULL = 1, TRANSMITTER_ON = 1 };
enum { SYS_EXIT = 0x18, APPLICATION_EXIT = 0x20026, RUN_TIME_ERROR = 0x20023 };

static void put(char character) {
  UART_CONTROL = TRANSMITTER_ON;
  while (UART_STATE & TRANSMITTER_FULL) {}
  UART_DATA = character;
}

void print(const char *text) {
  while (*text) put(*text++);
}

void print_number(uint32_t number) {
  if (number >= 10) print_number(number / 10);
  put('0' + number % 10);
}

void stop(bool success) {
  register uint32_t operation __asm__("r0") = SYS_EXIT;
  register uint32_t reason __asm__("r1") = success ? APPLICATION_EXIT : RUN_TIME_ERROR;
  __asm__ volatile("bkpt 0xab" : : "r"(operation), "r"(reason) : "memory");
  for (;;) {}
}
