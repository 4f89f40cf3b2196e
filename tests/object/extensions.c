// Assembly names a core that has each optional instruction of the code.
// TEST: reassemble a32 clang:-march=armv7ve
// TEST: reassemble a32 -mattr=+hwdiv-arm

int mix(int n, short *s) { return n / s[0] + s[1] * s[2]; }
