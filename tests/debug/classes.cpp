// C++: namespaces, methods, inheritance, templates and references.
// TEST: debug m4 a32 O0 O2 clang:-fno-exceptions clang:-fno-rtti

volatile int sink, one = 1;

namespace shapes {
enum class Unit : unsigned char { Metre, Foot = 200 };

struct Base {
  static const int limit = 12;
  static int count;
  int id = 7;
  virtual int area() const { return 0; }
};
int Base::count = 3;

template <typename T, int N> struct Grid : Base {
  T cells[N];
  Unit unit = Unit::Foot;
  __attribute__((noinline)) int area() const override {
    sink = id;
    return cells[0] * cells[N - 1];
  }
};
} // namespace shapes

using namespace shapes;

__attribute__((noinline)) int measure(const Base &shape) {
  int area = shape.area();
  return area + shape.id;
}

int main() {
  Grid<short, 2> grid;
  grid.cells[0] = 2 + one;
  grid.cells[1] = 5;
  return measure(grid) != 22;
}

// GDB: break shapes::Grid<short, 2>::area
// GDB: continue
// GDB: backtrace
// CHECK: #0 shapes::Grid<short, 2>::area (this=0x
// CHECK-NEXT: #1 {{.*}}measure (shape=...) at {{.*}}classes.cpp:30
// CHECK-NEXT: #2 {{.*}}main () at {{.*}}classes.cpp:38
// GDB: print *this
// CHECK: $1 = {<shapes::Base> = {{.*}}static limit = 12, static count = 3, id = 7{{.*}}}, cells = {3, 5}, unit = shapes::Unit::Foot
// GDB: up
// GDB: print shape.id
// CHECK: $2 = 7
// GDB: up
// GDB: print grid.cells
// CHECK: $3 = {3, 5}
