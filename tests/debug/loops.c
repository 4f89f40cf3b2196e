// Variables in loops, in nested blocks, in float registers and in spill slots.
// TEST: debug m0 m4 m55 a32 O0 O2

volatile int sink, one = 1;
volatile float float_sink;
volatile double double_sink;

__attribute__((noinline)) void stop(void) { sink = 0; }

__attribute__((noinline)) int sum(int limit) {
  int total = 0, shadowed = 1;
  for (int i = 1; i < limit; i += one) {
    int shadowed = i * i;
    total += shadowed;
    stop();
    sink = shadowed;
  }
  return total + shadowed;
}
// GDB: break stop
// GDB: ignore 1 2
// GDB: continue
// GDB: up
// GDB: printf "%d %d %d %d\n", limit, i, shadowed, total
// CHECK: {{^}}4 3 9 14{{$}}

__attribute__((noinline)) void floats(float single, double twice) {
  float half = float_sink = single / 2;
  stop();
  float_sink = half;
  float_sink = single;
  double_sink = twice;
}
// GDB: continue
// GDB: up
// CHECK: floats (single=3, twice=2.25)
// GDB: print half
// CHECK: $1 = 1.5

#define EACH(use) use(a) use(b) use(c) use(d) use(e) use(f) use(g) use(h) use(i) use(j) use(k) use(l)
#define DEFINE(name) int name = ++sink;
#define USE(name) sink = name;

__attribute__((noinline)) void crowded(void) {
  sink = 0;
  EACH(DEFINE)
  stop();
  EACH(USE)
}
// GDB: continue
// GDB: up
// GDB: printf "%d %d %d %d %d %d %d %d %d %d %d %d\n", a, b, c, d, e, f, g, h, i, j, k, l
// CHECK: {{^}}1 2 3 4 5 6 7 8 9 10 11 12{{$}}

int main(void) {
  int result = sum(3 + one);
  floats(2 + one, 1.25 + one);
  // GDB: delete
  // GDB: up
  // GDB: advance 63
  // CHECK: main () at {{.*}}loops.c:[[@LINE+2]]
  crowded();
  return result != 15;
}
