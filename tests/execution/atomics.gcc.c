// libatomic for one thread.
#include <stdint.h>

#define NAMED(name, size) __asm__("__atomic_" #name "_" #size)
#define FETCH(name, size, Type, result) \
  Type name##size(Type *, Type) NAMED(name, size); \
  Type name##size(Type *cell, Type b) { Type a = *cell; *cell = result; return a; }
#define ALL(size, Type) \
  FETCH(fetch_add, size, Type, a + b) FETCH(fetch_sub, size, Type, a - b) FETCH(fetch_and, size, Type, a & b) \
  FETCH(fetch_or, size, Type, a | b) FETCH(fetch_xor, size, Type, a ^ b) FETCH(fetch_nand, size, Type, ~(a & b)) \
  FETCH(exchange, size, Type, b) FETCH(store, size, Type, b) FETCH(load, size, Type, a) \
  _Bool swap##size(Type *, Type *, Type) NAMED(compare_exchange, size); \
  _Bool swap##size(Type *cell, Type *seen, Type new) { \
    if (*cell != *seen) return *seen = *cell, 0; \
    return *cell = new, 1; \
  }
ALL(1, uint8_t) ALL(2, uint16_t) ALL(4, uint32_t) ALL(8, uint64_t)

// clang itself calls these for a `float`, on a core without exclusive accesses.
void load_word(int, uint32_t *, uint32_t *) __asm__("__atomic_load");
void load_word(int size, uint32_t *cell, uint32_t *result) { *result = *cell; }
_Bool swap_word(int, uint32_t *, uint32_t *, uint32_t *) __asm__("__atomic_compare_exchange");
_Bool swap_word(int size, uint32_t *cell, uint32_t *seen, uint32_t *new) { return swap4(cell, seen, *new); }
