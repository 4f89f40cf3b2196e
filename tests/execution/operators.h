// Expressions that many rules can cover. Each becomes a function whose name starts with PREFIX.

#include <stdint.h>

#define S(x) ((int32_t)(x))
#define WIDE(high, low) ((uint64_t)(high) << 32 | (low))

#define EXPRESSIONS(X)                                                                                                \
  X(add_shift, a + (b << 3) - (c >> 7))                                                                               \
  X(logic_shift, (a & (b >> 5)) | (c ^ (uint32_t)(S(a) >> 9)))                                                        \
  X(inverted, (a & ~b) + (b | ~c) + ~(c << 2))                                                                        \
  X(immediates, ((a + 255) ^ 0xff00ff00) - ((b - 4095) & 0xfffff0ff) + (c | 0x12345678) + (100 - a))                  \
  X(multiply, a * b + c - b * c + a * 9 + b * 7 + c * 40 - a * 16)                                                    \
  X(halves, (uint32_t)((int16_t)a * (int16_t)b) + (uint32_t)((S(a) >> 16) * (int16_t)c) + c)                          \
  X(extends, (uint8_t)a + b + (int8_t)(b >> 8) + (uint16_t)c + (int16_t)(a >> 16))                                    \
  X(fields, (a >> 5 & 0x7f) + (S(b << 9) >> 20) + ((c & ~0xff0u) | (a & 0xff) << 4) + (b & 0xfffc00ff))               \
  X(packs, ((a & 0xffff) | b << 16) ^ ((c & 0xffff0000) | a >> 16))                                                   \
  X(rotates, (a << 7 | a >> 25) + (b >> (c & 31) | b << (-c & 31)) + (a << (b & 31)) + (S(c) >> (a & 31)))            \
  X(swaps, __builtin_bswap32(a) + __builtin_bswap16(b) + (int16_t)__builtin_bswap16(c))                               \
  X(counts, (a ? __builtin_clz(a) : 32) + (b ? __builtin_ctz(b) : 32) * 64 + __builtin_popcount(c) * 4096)            \
  X(divides, a / 7 + S(b) / 10 + S(c) / 4 + S(a) % 8 + b % 1000 + (c ? a / c + b % c : 0))                            \
  X(compares, (a < b) + 2 * (S(b) <= S(c)) + 4 * (a == c) + 8 * (b != 0) + 16 * (S(c) < 0) - (a > 255))               \
  X(tests, (a & 0x100 ? b : c) + ((a ^ b) == 0 ? 3 : 5) + (a + c == 0 ? 7 : a) + (S(b) > -2 ? c : -c))                \
  X(extremes, (S(a) < S(b) ? a : b) ^ (b > c ? b : c) ^ (S(c) < 0 ? -c : c))                                          \
  X(saturates, (S(a) < -128 ? -128 : S(a) > 127 ? 127 : a) + (S(b) < 0 ? 0 : S(b) > 255 ? 255 : b))                   \
  X(wide_sums, WIDE(a, b) + WIDE(c, a) - (int64_t)S(b) + 0x100000001)                                                 \
  X(wide_products, (uint64_t)a * b + WIDE(c, a) + (uint64_t)((int64_t)S(b) * S(c)) + WIDE(a, b) * WIDE(b, c))         \
  X(wide_shifts, WIDE(a, b) << (c & 63) ^ WIDE(b, c) >> (a & 63) ^ (int64_t)WIDE(c, a) >> (b & 63) ^ WIDE(a, c) >> 1) \
  X(wide_compares, (WIDE(a, b) < WIDE(c, a)) + 2 * ((int64_t)WIDE(b, c) >= (int64_t)WIDE(a, a)))                      \
  X(memory, bytes[a & 7] + halves[(b & 3) + 1] + words[c & 3] + (uint8_t)bytes[(b & 3) + 2])                          \
  X(singles, (int64_t)((float)(int8_t)a * (float)(uint8_t)b - (float)(int16_t)c / 4) + ((float)a < (float)S(b)))      \
  X(doubles, (int64_t)(-((double)(int16_t)a * (double)(uint16_t)b) + (double)c * .5) + ((double)a >= (double)S(c)))

extern int8_t bytes[8];
extern int16_t halves[8];
extern uint32_t words[4];

#define PASTE(a, b) a##b
#define NAME(prefix, name) PASTE(prefix, name)
#define DEFINE(name, expression) \
  uint64_t NAME(PREFIX, name)(uint32_t a, uint32_t b, uint32_t c) { return (expression); }
EXPRESSIONS(DEFINE)
