// What `minsize` changes.
// TEST: asm m4 Oz clang:-fno-builtin
void tick(void), lend(short *), take(int, int, int);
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
// CHECK-NEXT: {{sbc r1, r1, #0|adc r1, r1, #-1}}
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

// The base is dead, so writing it back costs nothing and gives the 16-bit form.
// CHECK-LABEL: fetched:
// CHECK: ldm r3!, {r0, r1, r2}
void fetched(int a, int b, int c, const int *words) { take(words[0], words[1], words[2]); }

// CHECK-LABEL: stored:
// CHECK: stm r0!, {r1, r2, r3}
void stored(int *words, int a, int b, int c) { words[0] = a, words[1] = b, words[2] = c; }
