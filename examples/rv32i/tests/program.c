// Exits with 42, or with the number of the first check that fails.

#include <stdarg.h>
#include <stdint.h>

#define KEEP __attribute__((noinline))

// RV32I cannot multiply, so the legaliser calls this.
KEEP unsigned __mulsi3(unsigned a, unsigned b) {
  volatile unsigned product = 0;
  for (; b; a <<= 1, b >>= 1)
    if (b & 1) product += a;
  return product;
}

KEEP int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
KEEP unsigned factorial(unsigned n) { return n < 2 ? 1 : n * factorial(n - 1); }
KEEP int apply(int (*function)(int), int n) { return function(n); }
KEEP uint64_t mix(uint64_t a, uint64_t b) { return (a + b) ^ (a >> 36); }
KEEP int order(int a, int b) { return (a == b) + 2 * (a <= b) + 4 * ((unsigned)a > (unsigned)b) + 8 * (a != 7); }

KEEP int ten(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j) {
  return a + b + c + d + e + f + g + h + (i << 8) - j;
}

KEEP int sum(int count, ...) {
  va_list list;
  va_start(list, count);
  int total = 0;
  while (count--) total += va_arg(list, int);
  va_end(list);
  return total;
}

KEEP uint32_t crc32(const uint8_t *bytes, int count) {
  uint32_t crc = 0xffffffff;
  while (count--) {
    crc ^= *bytes++;
    for (volatile int bit = 0; bit < 8; bit++) crc = crc & 1 ? crc >> 1 ^ 0xedb88320 : crc >> 1;
  }
  return ~crc;
}

KEEP void sort(int16_t *items, int count) {
  for (int i = 1; i < count; i++)
    for (int j = i; j > 0 && items[j - 1] > items[j]; j--) {
      int16_t item = items[j];
      items[j] = items[j - 1];
      items[j - 1] = item;
    }
}

int main(void) {
  volatile int one = 1;
  uint8_t digits[9];
  int16_t items[5];
  for (int i = 0; i < 9; i++) digits[i] = '0' + one + i;
  for (int i = 0; i < 5; i++) items[i] = (int8_t)((i + one) << 6) - i;
  sort(items, 5 * one);
  if (fibonacci(20 * one) != 6765) return 1;
  if (factorial(12 * one) != 479001600) return 2;
  if (apply(fibonacci, 10 * one) != 55) return 3;
  if (mix(0xf0fffffffeull + one, one) != 0xf10000000full) return 4;
  if (order(-one, one) != 14 || order(7 * one, 7) != 3) return 5;
  if (ten(one, 2, 3, 4, 5, 6, 7, 8, 9 * one, 10 * one) != 2330) return 6;
  if (sum(9 * one, 1, 2, 3, 4, 5, 6, 7, 8, 9) != 45) return 7;
  if (crc32(digits, 9 * one) != 0xcbf43926) return 8;
  if (items[0] != -129 || items[2] != -3 || items[4] != 64) return 9;
  return 42;
}
