// Half precision, by the library and by instructions: every kind of value, ties, and no double rounding.
// TEST: run all m7 a9 a53 r5 softfp with:half.gcc.c
#include <stdint.h>

typedef union { _Float16 value; uint16_t bits; } Half;
static volatile Half cell;

static __attribute__((noinline)) _Float16 blend(_Float16 a, int unused, _Float16 b) { return a < b ? -a * b : a + b; }
static uint16_t bits(_Float16 value) { return cell.value = value, cell.bits; }
static _Float16 half(uint16_t bits) { return cell.bits = bits, cell.value; }

static volatile float singles[] = {1.0f, -0.0f, 65504.0f, 65520.0f, 0x1p-24f, 0x1.002p0f, 0x1.006p0f};
static const uint16_t rounded[] = {0x3c00, 0x8000, 0x7bff, 0x7c00, 0x0001, 0x3c00, 0x3c02};
static volatile double above_tie = 0x1.002000001p0;
static volatile int number = -1027;

int main(void) {
  _Float16 (*volatile call)(_Float16, int, _Float16) = blend;
  for (int i = 0; i < 7; i++) {
    if (bits(singles[i]) != rounded[i] || bits((float)half(rounded[i])) != rounded[i]) return 1;
  }
  if (bits(above_tie) != 0x3c01 || (double)half(0x3c01) != 0x1.004p0) return 2;
  if (bits(number) != 0xe403 || (int)half(0xe403) != -1027) return 3;
  if (bits(call(half(0x4000), 0, half(0x4200))) != 0xc600 || bits(call(half(0x4200), 0, half(0x4000))) != 0x4500) return 4;
  return half(0x7e00) == half(0x7e00);
}
