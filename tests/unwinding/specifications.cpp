// Filters, `noexcept`, and an exception that is thrown and caught inside a clean-up.
// TEST: run a32 t32-pic O0 O2 Oz clang:-std=c++14 clang:-w link:-lstdc++
// TEST: reassemble a32 clang:-mthumb clang:-std=c++14 clang:-w
#include <exception>
extern "C" int puts(const char *);
extern "C" void exit(int);

template <typename T> __attribute__((noinline)) void raise(T value) { throw value; }
namespace { struct Private {}; }

template <typename T> __attribute__((noinline)) void filtered(T value) throw(char, Private, int) { raise(value); }
__attribute__((noinline)) void sealed() noexcept { raise(1); }

struct Nested {
  ~Nested() {
    try { raise('x'); } catch (char) { puts("inner"); }
  }
};

int main() {
  std::set_unexpected([] { puts("unexpected"); throw 'u'; });
  std::set_terminate([] { puts("terminate"); exit(0); });
  // CHECK: allowed
  try { filtered(Private()); } catch (Private) { puts("allowed"); }
  // CHECK-NEXT: unexpected
  // CHECK-NEXT: replaced
  try { filtered(1.5); } catch (double) { return 1; } catch (char) { puts("replaced"); }
  // CHECK-NEXT: inner
  // CHECK-NEXT: outer
  try { Nested nested; raise(2); } catch (int) { puts("outer"); }
  // CHECK-NEXT: terminate
  try { sealed(); } catch (...) {}
  return 1;
}
