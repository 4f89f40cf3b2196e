// What `minsize` changes.
// TEST: asm m4 Oz clang:-fno-builtin
void tick(void), lend(short *);
struct Page { long long lines[12]; };

// CHECK-LABEL: repeated:
// CHECK-COUNT-7: blx r{{[4-7]}}
int repeated(void) { return tick(), tick(), tick(), tick(), tick(), tick(), tick(), 0; }

// CHECK-LABEL: sixteenth:
// CHECK: sdiv
int sixteenth(int x) { return x / 16; }

// CHECK-LABEL: shifted:
// CHECK:      bl __aeabi_llsr
// CHECK-NEXT: subs r0, {{.*}}#3
// CHECK-NEXT: sbc r1, r1, #0
unsigned long long shifted(unsigned long long x, int by) { return (x >> by) - 3; }

// CHECK-LABEL: copied:
// CHECK: __aeabi_memcpy8
void copied(struct Page *to, struct Page *from) { *to = *from; }

// CHECK-LABEL: framed:
// CHECK-NOT: {{(add|sub) sp}}
// CHECK: pop
int framed(void) {
  short few[3];
  lend(few);
  return few[2];
}

// CHECK-LABEL: past_the_end:
// CHECK: ldm r0!, {r{{[0-7]}}}
const unsigned *past_the_end(const unsigned *word) {
  while (*word++ != 7) {}
  return word;
}

// CHECK-LABEL: summed:
// CHECK: ldm r0
int summed(const int *words) { return (words[0] ^ words[1]) + words[2]; }
