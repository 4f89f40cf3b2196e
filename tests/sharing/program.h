#define NOINLINE __attribute__((noinline))
#define JOIN(a, b) a##b
#define OWN(stem, suffix) JOIN(stem, suffix)

static volatile unsigned cells[8];
static const char *volatile text;

NOINLINE static unsigned mix(unsigned a, unsigned b, unsigned c) { return cells[7] += a * 0x12345679 + b * 5 + c; }
NOINLINE static unsigned many(unsigned a, unsigned b, unsigned c, unsigned d, unsigned e, unsigned f) {
    return mix(a ^ d, b ^ e, c ^ f) + e;
}
NOINLINE static unsigned little(unsigned a) { return a + cells[6]; }

#define STEPS(p, x) p[1] = x, p[2] = p[1] + 3, p[3] = p[2] ^ p[1], x = p[3] > 99 ? p[2] : p[3], p[4] = x + p[0]

#define FAMILY(n)                                                                                                      \
    NOINLINE static unsigned leaf##n(volatile unsigned *p, unsigned x) { return p[0] = n, STEPS(p, x), p[5] + n; }     \
    NOINLINE static unsigned ends##n(volatile unsigned *p, unsigned x) { return p[0] = n, STEPS(p, x), x; }            \
    NOINLINE static unsigned jumps##n(volatile unsigned *p, unsigned x) { return p[0] = n, STEPS(p, x), little(x + n); } \
    NOINLINE static unsigned calls##n(volatile unsigned *p, unsigned x) {                                              \
        volatile unsigned local[6];                                                                                    \
        local[0] = mix(x, 3, 4) + n, text = "shared";                                                                  \
        STEPS(local, x);                                                                                               \
        if (x & 1 << n) x += many(x, 1, 2, 3, 4, cells[1]);                                                            \
        x += mix(text[n], 7, 4) + little(x) * little(n);                                                               \
        return STEPS(p, x), x + local[4];                                                                              \
    }
FAMILY(0) FAMILY(1) FAMILY(2) FAMILY(3) FAMILY(4)

NOINLINE unsigned OWN(twin_, ALL)(unsigned x) { return mix(x, x >> 3, x << 9) * 7; }
NOINLINE unsigned OWN(other_twin_, ALL)(unsigned x) { return mix(x, x >> 3, x << 9) * 7; }
NOINLINE static unsigned nameless_twin(unsigned x) { return mix(x, x >> 3, x << 9) * 7; }

unsigned ALL(unsigned x) {
    volatile unsigned *volatile p = cells;
#define USE(n) x += leaf##n(p, x), x += ends##n(p, x), x += jumps##n(p, x), x += calls##n(p, x);
    USE(0) USE(1) USE(2) USE(3) USE(4)
    return nameless_twin(OWN(other_twin_, ALL)(OWN(twin_, ALL)(x)));
}
