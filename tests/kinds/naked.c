// TEST: run all O0 O2 Oz clang:-fstack-protector-all clang:-fno-omit-frame-pointer
// TEST: size 4 m0 m4 O0 O2 clang:-DALONE clang:-fno-omit-frame-pointer
__attribute__((naked, noinline)) int add(int a, int b) { __asm__("adds r0, r0, r1\n bx lr"); }

#ifndef ALONE
int main(void) { return add(2, 3) != 5; }
#endif
