// A backtrace through ordinary and inlined calls, with arguments in registers and on the stack.
// TEST: debug m0 m4 a32 O0 O2
// TEST: debug m3 O0 Oz clang:-gdwarf-4 -function-sections -data-sections
// TEST: debug t32-pic O2 lld -function-sections
// TEST: reassemble m4 a32 O0 O2 clang:-g
// TEST: reassemble m0 O2 clang:-gdwarf-4 -function-sections

enum colour { RED, GREEN = 5, BLUE = -1 };
struct point { short x, y; };
struct shape {
  const char *name;
  struct point corners[2];
  enum colour colour;
  unsigned filled : 1, layer : 3;
  struct shape *next;
};

struct shape square = {"square", {{1, 2}, {3, -4}}, BLUE, 1, 5, &square};
volatile int sink, one = 1;
volatile long long wide_sink;

int never_called(int x) { return x + sink; }

// GDB: break leaf
// GDB: continue
// CHECK: Breakpoint 1, leaf (value=21) at {{.*}}calls.c:[[@LINE+3]]
__attribute__((noinline)) int leaf(int value) {
  static int calls = 40;
  sink = value;
  return ++calls + value;
}

// GDB: backtrace
// CHECK: #0 leaf (value=21)
// CHECK-NEXT: #1 {{.*}}tripled (base=7) at {{.*}}calls.c:[[@LINE+3]]
static inline __attribute__((always_inline)) int tripled(int base) {
  int product = base * 3;
  int result = leaf(product);
  sink = product;
  sink = base;
  return result;
}

// CHECK-NEXT: #2 {{.*}}middle (shape={{.*}}<square>, count=6, big=4294967298, stacked=9) at {{.*}}calls.c:[[@LINE+4]]
__attribute__((noinline)) int middle(struct shape *shape, int count, long long big, int stacked) {
  int table[3] = {count, 20, 30};
  int *volatile escaped = table;
  int result = tripled(count + one);
  wide_sink = big;
  sink = count;
  return result + shape->corners[1].y + stacked + escaped[1];
}

// CHECK-NEXT: #3 {{.*}}main () at {{.*}}calls.c:[[@LINE+2]]
int main(void) {
  int result = middle(&square, 5 + one, 0x100000001 + one, 8 + one);
  return result != 87;
}

// GDB: print calls
// CHECK: $1 = 40
// GDB: up
// GDB: print product
// CHECK: $2 = 21
// GDB: up
// GDB: print table
// CHECK: $3 = {6, 20, 30}
// GDB: print *shape
// CHECK: $4 = {name = {{.*}}"square", corners = {{[{][{]}}x = 1, y = 2}, {x = 3, y = -4}}, colour = BLUE, filled = 1, layer = 5, next = {{.*}}<square>}
// GDB: frame 0
// GDB: finish
// CHECK: Value returned is $5 = 62
