// The program that `cargo xtask demo` compiles and runs.
// TEST: run m4
// CHECK: Hello from Thenar
// CHECK-NEXT: crc32("123456789") = cbf43926
// CHECK-NEXT: fibonacci(90) = 2880067194370816120

#include <stdint.h>
#include <stdio.h>

// Volatile, so that clang cannot work out the answers itself.
static const char *volatile message = "123456789";
static volatile int steps = 90;

static uint32_t crc32(const char *text) {
  uint32_t crc = ~0u;
  while (*text) {
    crc ^= (unsigned char)*text++;
    for (int bit = 0; bit < 8; bit++)
      crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return ~crc;
}

static unsigned long long fibonacci(int n) {
  unsigned long long current = 0, next = 1;
  while (n--) {
    unsigned long long sum = current + next;
    current = next;
    next = sum;
  }
  return current;
}

int main(void) {
  puts("Hello from Thenar");
  printf("crc32(\"%s\") = %08lx\n", message, (unsigned long)crc32(message));
  printf("fibonacci(%d) = %llu\n", steps, fibonacci(steps));
  return 0;
}
