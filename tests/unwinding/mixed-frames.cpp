// TEST: run a32 t32-pic O0 O2 Oz with:mixed-frames.gcc.cpp link:-lstdc++
// TEST: run a32 t32-pic O2 lld -function-sections with:mixed-frames.gcc.cpp link:-lstdc++
// TEST: reassemble a32 O2
#define US thenar
#define THEM gcc
#define LETTER 'a'
#include "mixed-frames.h"
#include <cstdio>

std::string trace;

// CHECK: 42255 aBcD 42255 AbCd
// CHECK-NEXT: 7255 aBcD 7255 AbCd
// CHECK-NEXT: 116255 aB!cD 116255 Ab!Cd
// CHECK-NEXT: 999255 aBcD 999255 AbCd
// CHECK-NEXT: 255 aBcD 255 AbCd
int main() {
  for (int kind = 0; kind < 5; kind++) {
    for (auto survive : {thenar::survive, gcc::survive}) {
      trace.clear();
      int result = survive(kind);
      std::printf("%d %s ", result, trace.c_str());
    }
    std::printf("\n");
  }
}
