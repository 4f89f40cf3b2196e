// The registers of the core, and the board's console.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define SYST_CSR REGISTER(0xe000e010)
#define SYST_RVR REGISTER(0xe000e014)
#define ICSR REGISTER(0xe000ed04)
#define SHPR3 REGISTER(0xe000ed20)
#define CPACR REGISTER(0xe000ed88)

enum { CLOCK_HZ = 25000000 };

void print(const char *text);
void print_number(uint32_t number);
// Ends the emulator through semihosting.
_Noreturn void stop(bool success);
