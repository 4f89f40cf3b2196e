// Both compilers build these frames, each in a namespace of its own, and call the other's.
#include <stdexcept>
#include <string>

struct Base { int code; virtual ~Base() {} };
struct Other { int padding = 7; virtual ~Other() {} };
struct Derived : Other, Base { explicit Derived(int c) { code = c; } };

extern std::string trace;
struct Note {
  char letter;
  ~Note() { trace += letter; }
};

namespace THEM { void descend(int depth, int kind); int survive(int kind); }
namespace US { void descend(int depth, int kind); int survive(int kind); }

__attribute__((noinline)) static void raise(int kind) {
  switch (kind) {
  case 0: throw 42;
  case 1: throw Derived(7);
  case 2: throw std::runtime_error("text");
  case 3: throw 2.5;
  }
}

// Holds values in every preserved register, so that unwinding must give the catcher's back.
void US::descend(int depth, int kind) {
  Note note{char(LETTER + depth)};
  static volatile int word = 3;
  static volatile double number = 1.5;
  int a = word, b = word, c = word, d = word, e = word, f = word, g = word, h = word;
  double p = number, q = number, r = number, s = number;
  volatile char large[700];
  large[depth] = 1;
  if (depth == 0) raise(kind);
  else if (depth != 2) THEM::descend(depth - 1, kind);
  else try {
    alignas(32) volatile char aligned[32];
    volatile char *dynamic = (char *)__builtin_alloca(word * 16);
    dynamic[0] = aligned[0] = 0;
    THEM::descend(depth - 1, kind);
  } catch (const std::exception &) {
    trace += '!';
    throw;
  }
  word = a ^ b ^ c ^ d ^ e ^ f ^ g ^ h ^ 3;
  number = p + q - r - s + 1.5;
}

int US::survive(int kind) {
  static volatile int words[] = {1, 2, 4, 8, 16, 32};
  static volatile double numbers[] = {64, 128};
  int a = words[0], b = words[1], c = words[2], d = words[3], e = words[4], f = words[5], caught = 0;
  double p = numbers[0], q = numbers[1];
  try {
    THEM::descend(3, kind);
  } catch (int value) {
    caught = value;
  } catch (const Base &base) {
    caught = base.code;
  } catch (const std::exception &error) {
    caught = error.what()[0];
  } catch (...) {
    caught = 999;
  }
  return caught * 1000 + (a | b | c | d | e | f) + int(p + q);
}
