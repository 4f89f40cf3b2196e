// Thenar and GCC agree on many expressions, also when extraction takes rules that rarely win.
// TEST: run all O0 O2 Oz clang:-fwrapv clang:-w with:operators.gcc.c
// TEST: run m0 m4 m55 a32 random:4 clang:-fwrapv clang:-w with:operators.gcc.c
// TEST: reassemble all O2 Oz clang:-w
// TEST: run further O2 Oz clang:-fwrapv clang:-w with:operators.gcc.c
// TEST: reassemble further clang:-w

#define PREFIX thenar_
#include "operators.h"
