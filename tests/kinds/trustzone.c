// Crosses the security boundary in both directions, and looks at every register from the non-secure side.
// TEST: run m55 O0 O2 Oz clang:-mcmse with:trustzone.S with:trustzone.ld
// TEST: run m55 O2 clang:-mcmse clang:-mfloat-abi=softfp with:trustzone.S with:trustzone.ld link:-Wl,--no-warn-mismatch
// TEST: run m55 O0 Oz clang:-mcmse clang:-mcpu=cortex-m23 clang:-mfloat-abi=soft with:trustzone.S with:trustzone.ld link:-Wl,--no-warn-mismatch
// TEST: reassemble m55 clang:-mcmse
// TEST: reassemble m55 clang:-mcmse clang:-mcpu=cortex-m55
#include <stdint.h>
#include <string.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define REQUIRE(condition) if (!(condition)) return __LINE__
#define SECRET 0x5ec7e700u
enum { SAU_CTRL = 0xe000edd0, SAU_RNR = 0xe000edd8, SAU_RBAR = 0xe000eddc, SAU_RLAR = 0xe000ede0 };
enum { NSACR = 0xe000ed8c, CPACR_NS = 0xe002ed88, FPCCR = 0xe000ef34, FLOATS_ARE_SECURE = 1 << 26 };
enum { CODE = 0x1000, SEEN = 0x2000, STACK = 0x4000, GATEWAYS = 0x01100000, GATEWAY_BYTES = 8 };
static volatile enum entries { NONE, INTEGER, FLOAT } entered;

// What the non-secure code found.
struct seen { uint32_t core[13], flags, float_flags, floats[32]; };
#define seen ((volatile struct seen *)SEEN)

extern const char non_secure_start[], non_secure_end[], non_secure_callee[], non_secure_caller[];
void set_non_secure_stack(uint32_t top);
// Leaves secrets in all registers and flags that a callee may change.
void spill_secrets(void);
// Calls `function` with secrets in all the others, and gives its result, with bit 7 set if a core
// register has changed, and bit 8 if a floating-point register has.
int among_secrets(int function(void));

#define NON_SECURE(type, label) ((type __attribute__((cmse_nonsecure_call)) *)(CODE + (label - non_secure_start) | 1))
typedef short integers(int, int);
typedef float floats(float, double);
typedef int relay(int, void *);

static int leaks(void) {
  int count = seen->flags >> 27 != 0;
  for (int i = 0; i < 13; i++) count += (seen->core[i] & ~0xffu) == SECRET;
#ifdef __ARM_FP
  for (int i = 0; i < 32; i++) count += (seen->floats[i] & ~0xffu) == SECRET;
  count += (seen->float_flags & 0xf000009f) != 0;
#endif
  return count;
}

static int call_with_integers(void) {
  spill_secrets();
  // The callee gives 0x12340007 in r0, which is no `short`.
  return NON_SECURE(integers, non_secure_callee)(5, 6) + 1;
}

#ifdef __ARM_PCS_VFP
static int call_with_floats(void) {
  spill_secrets();
  return NON_SECURE(floats, non_secure_callee)(1.0f, 2.0) == 4.0f;
}

__attribute__((cmse_nonsecure_entry)) float float_entry(int x) {
  entered = FLOAT;
  spill_secrets();
  return x;
}
#endif

__attribute__((cmse_nonsecure_entry)) long long entry(unsigned char x) {
  entered = INTEGER;
  spill_secrets();
  return x + (3ll << 32);
}

// The linker makes the gateways in an order of its own, so each entry function says which it is.
static void enter(enum entries which, int argument) {
  for (uint32_t gateway = GATEWAYS | 1; entered != which; gateway += GATEWAY_BYTES)
    NON_SECURE(relay, non_secure_caller)(argument, (void *)gateway);
}

static void attribute(int region, uint32_t start, uint32_t end, int callable) {
  REGISTER(SAU_RNR) = region;
  REGISTER(SAU_RBAR) = start;
  REGISTER(SAU_RLAR) = (end - 32) | callable << 1 | 1;
}

int main(void) {
  memcpy((void *)CODE, non_secure_start, non_secure_end - non_secure_start);
  attribute(0, CODE, STACK, 0);
  attribute(1, GATEWAYS, GATEWAYS + 32, 1);
  REGISTER(SAU_CTRL) = 1;
  REGISTER(NSACR) = 3 << 10;
  REGISTER(CPACR_NS) = 15 << 20;
  REGISTER(FPCCR) |= FLOATS_ARE_SECURE;
  set_non_secure_stack(STACK);

#ifdef __ARM_FP
  REQUIRE(among_secrets(call_with_integers) == 8);
#else
  // Code for the baseline knows of no floating-point registers, which count from bit 8.
  REQUIRE((among_secrets(call_with_integers) & 0xff) == 8);
#endif
  REQUIRE(seen->core[0] == 5 && seen->core[1] == 6 && !leaks());
  enter(INTEGER, 0xffffff02);
  REQUIRE(seen->core[0] == 2 && seen->core[1] == 3 && !leaks());
#ifdef __ARM_PCS_VFP
  REQUIRE(among_secrets(call_with_floats) == 1);
  REQUIRE(seen->floats[0] == 0x3f800000 && seen->floats[3] == 0x40000000 && !leaks());
  enter(FLOAT, 1);
  REQUIRE(seen->floats[0] == 0x3f800000 && !leaks());
#endif
  return 0;
}
