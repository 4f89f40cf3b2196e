// Functions that both compilers build, each under its own `SIDE`.
#include <stdarg.h>

typedef int Words __attribute__((vector_size(16)));
typedef signed char Bytes __attribute__((vector_size(16)));
typedef float Reals __attribute__((vector_size(16)));
#ifdef __ARM_NEON
typedef short Halves __attribute__((vector_size(8)));
#else
typedef short Halves __attribute__((vector_size(16)));
#endif
typedef struct { Words low, high; } Pair;

// The second float fills the gap before the first vector, and the last vectors go on the stack.
typedef Words Mixed(float, Words, int, float, Halves, Bytes, double, Reals, Words);
typedef Pair Swapped(int, Pair);
typedef int Variadic(int, ...);

Words SIDE(mixed)(float a, Words b, int c, float d, Halves e, Bytes f, double g, Reals h, Words i) {
  return (Words){a + b[0] + i[3], b[3] * c + e[1], d * e[3] + f[15], g * h[2] + f[1] + i[0]};
}

Pair SIDE(swapped)(int add, Pair pair) { return (Pair){pair.high + add, pair.low}; }

int SIDE(variadic)(int scale, ...) {
  va_list list;
  va_start(list, scale);
  Words first = va_arg(list, Words), second = va_arg(list, Words);
  va_end(list);
  return first[1] * scale + first[2] + second[3];
}

int SIDE(fails)(Mixed *mixed, Swapped *swapped, Variadic *variadic) {
  Words up = {1, 2, 3, 4}, tens = {10, 20, 30, 40};
  Bytes bytes = {0, -8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 9};
  Words got = mixed(100, up, 5, 2, (Halves){0, -6, 0, 7}, bytes, 3, (Reals){0, 0, 11, 0}, tens);
  Pair pair = swapped(1, (Pair){up, tens});
  return got[0] != 141 || got[1] != 14 || got[2] != 23 || got[3] != 35 || pair.low[2] != 31 || pair.high[3] != 4 ||
         variadic(100, up, tens) != 243;
}
