// An empty string costs nothing, not even a saved lr.
// TEST: size 2 m0 m4
int through(int a) {
    __asm__ volatile("" : "+r"(a) : "g"(3) : "memory", "cc");
    return a;
}
