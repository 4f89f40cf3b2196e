// An innermost loop that ends on a test against zero leaves by `cbz` or `cbnz` and repeats by `le`.
// `cargo test --test layout` tries each range on both sides.
// TEST: asm m55 clang:-fno-unroll-loops check:ASM
// TEST: asm m55 Oz check:NONE
// TEST: asm m33 check:NONE
// TEST: run m55 m85
// NONE-NOT: {{[[:space:]]le[[:space:]]}}
struct Link { struct Link *next; struct Link *child; };

// The value that leaves the loop is the old one, so a copy is needed; it must not stand between the branches.
// ASM-LABEL: last:
// ASM:      cbz
// ASM-NEXT: le .L
__attribute__((noinline)) struct Link *last(struct Link *link) {
  while (link->next) link = link->next;
  return link;
}

// ASM-LABEL: wait:
// ASM:      cbnz
// ASM-NEXT: le .L
__attribute__((noinline)) void wait(volatile int *ready) {
  while (!*ready) {}
}

// ASM-LABEL: grandchildren:
// ASM:      {{[[:space:]]}}le .L
// ASM-NOT:  {{[[:space:]]}}le .L
// ASM-LABEL: main:
__attribute__((noinline)) int grandchildren(struct Link *parent) {
  int count = 0;
  do {
    struct Link *child = parent->child;
    do count++; while ((child = child->next));
  } while ((parent = parent->next));
  return count;
}

struct Link links[] = {{links + 1, links}, {links + 2, links + 2}, {0, links + 1}};
volatile int ready = 1;

int main(void) {
  wait(&ready);
  return last(links) != links + 2 || grandchildren(links) != 6;
}
