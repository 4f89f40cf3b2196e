// What `__builtin_constant_p` rules out is not compiled: it may need a constant, or name a function that does not exist.
// TEST: run m0 m4 a32 O0 O2
// TEST: run m4 O0 clang:-g
void exists_nowhere(void);

static inline __attribute__((always_inline)) int plus(int a, int b) {
    if (__builtin_constant_p(b) && b < 8) {
        __asm__(".syntax unified\n adds %0, %0, %1" : "+l"(a) : "i"(b));
        return a;
    }
    if (__builtin_constant_p(a)) exists_nowhere();
    return a + b;
}

volatile int one = 1;
int main(void) { return plus(one, 3) != 4 || plus(one, one) != 2; }
