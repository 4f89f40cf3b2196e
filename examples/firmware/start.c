// The vector table, and what happens between reset and `main`.
#include "board.h"
#include "threads.h"

enum { FLOATS_ALLOWED = 0xf << 20 };
enum { RESET = 1, NMI, HARD_FAULT, PEND_SV = 14, SYS_TICK, VECTORS };

extern uint32_t data_image[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];
int main(void);

void reset(void) {
  for (uint32_t *from = data_image, *to = data_start; to < data_end;) *to++ = *from++;
  for (uint32_t *to = bss_start; to < bss_end;) *to++ = 0;
  CPACR |= FLOATS_ALLOWED;
  __asm__ volatile("dsb\n isb" : : : "memory");
  stop(main() == 0);
}

static void fault(void) {
  print("fault\n");
  stop(false);
}

__attribute__((section(".vectors"), used)) static void (*const vectors[VECTORS])(void) = {
    (void (*)(void))stack_top, [RESET] = reset,           [NMI] = fault,
    [HARD_FAULT] = fault,      [PEND_SV] = switch_thread, [SYS_TICK] = tick,
};
