// Every atomic operation, at each size and with weak and strong orders. The other file stands for libatomic.
// TEST: run all m23 m33 a53 with:atomics.gcc.c
// TEST: run m0 m4 a32 O0 Oz with:atomics.gcc.c
#include <stdint.h>
#pragma clang diagnostic ignored "-Watomic-alignment"

#define EXPECT(condition) if (!(condition)) return __LINE__
#define FETCH(name, result) \
  cell[1] = a; EXPECT(__atomic_fetch_##name(cell + 1, b, order) == a && cell[1] == (Cell)(result))

#define DEFINE(Type) static __attribute__((noinline)) int try_##Type(Type a, Type b) { \
  typedef Type Cell; static Cell cell[3]; Cell seen = b; \
  { enum { order = __ATOMIC_SEQ_CST }; FETCH(add, a + b); FETCH(sub, a - b); FETCH(nand, ~(a & b)); } \
  { enum { order = __ATOMIC_ACQUIRE }; FETCH(and, a & b); FETCH(min, a < b ? a : b); } \
  { enum { order = __ATOMIC_RELEASE }; FETCH(or, a | b); FETCH(max, a > b ? a : b); } \
  { enum { order = __ATOMIC_RELAXED }; FETCH(xor, a ^ b); } \
  __atomic_store_n(cell + 1, a, __ATOMIC_SEQ_CST); \
  __atomic_thread_fence(__ATOMIC_SEQ_CST); \
  EXPECT(!__atomic_compare_exchange_n(cell + 1, &seen, 7, 0, __ATOMIC_SEQ_CST, __ATOMIC_ACQUIRE) && seen == a); \
  while (!__atomic_compare_exchange_n(cell + 1, &seen, b, 1, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) EXPECT(seen == a); \
  __atomic_signal_fence(__ATOMIC_SEQ_CST); \
  EXPECT(__atomic_exchange_n(cell + 1, a, __ATOMIC_ACQ_REL) == b && __atomic_load_n(cell + 1, __ATOMIC_ACQUIRE) == a); \
  return cell[0] || cell[2]; }
#define TYPES(X) X(int8_t) X(uint8_t) X(int16_t) X(uint16_t) X(int32_t) X(uint32_t) X(int64_t) X(uint64_t)
TYPES(DEFINE)

static volatile uint64_t first = 0x80c1d2e3f4a5b6c7, second = 0x1122334455667748;
static _Atomic float total = 1.5f;

int main(void) {
#define TRY(Type) EXPECT(!try_##Type(first, second) && !try_##Type(second, first));
  TYPES(TRY)
  total += 2.0f;
  return total != 3.5f;
}
