#include <string.h>
#include <sys/mman.h>

extern char __start_moved_code[], __stop_moved_code[], __start_moved_constants[], __stop_moved_constants[];
extern const int table[3];
extern int counters[2];
int step(int index, const void **addresses);

enum { ROOM = 1 << 20 };
static int data[2] = {100, 200};

static int call_with_base(void *function, const void **addresses) {
  register int index __asm__("r0") = 1;
  register const void **out __asm__("r1") = addresses;
  register void *callee __asm__("r2") = function;
  register void *base __asm__("r3") = data;
  // The word is how far `counters` lies from the static base.
  __asm__ volatile("ldr r4, 1f\n sub r3, r3, r4\n mov r9, r3\n blx r2\n b 2f\n .balign 4\n1: .word counters(sbrel)\n2:"
                   : "+r"(index), "+r"(out), "+r"(callee), "+r"(base)
                   :
                   : "r4", "r9", "r12", "lr", "cc", "memory");
  return index;
}

int main(void) {
  char *start = __start_moved_code < __start_moved_constants ? __start_moved_code : __start_moved_constants;
  char *end = __stop_moved_code > __stop_moved_constants ? __stop_moved_code : __stop_moved_constants;
  start -= (unsigned)start % 8;
  char *code = mmap(0, ROOM, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (code == MAP_FAILED || end - start > ROOM) return 1;
  int distance = code - start;
  memcpy(__start_moved_code + distance, __start_moved_code, __stop_moved_code - __start_moved_code);
  memcpy(__start_moved_constants + distance, table, sizeof table);
  int *moved_table = (int *)((char *)table + distance);
  *(volatile int *)&moved_table[1] = 21;
  const void *addresses[3];
  if (call_with_base((char *)step + distance, addresses) != 242) return 2;
  if (addresses[0] != &moved_table[1] || addresses[1] != &data[1] || counters[1] != 2) return 3;
  return (unsigned)((const char *)addresses[2] - code) >= ROOM;
}
