// With glibc's profiler, gmon.out holds the exact number of calls from each caller to each callee.
// TEST: run a32 O0 O2 Oz clang:-pg clang:-meabi clang:gnu clang:-fno-optimize-sibling-calls -meabi=gnu
// CHECK: main to middle 7, middle to leaf 21, main to leaf 5, leaf to middle 0
#include <stdio.h>
#include <sys/gmon.h>
#include <sys/gmon_out.h>

#define UNCOUNTED __attribute__((no_instrument_function))
extern char __executable_start, etext;
static volatile int work, three = 3, five = 5, seven = 7;
int main(void);

__attribute__((noinline)) void leaf(void) { work++; }

__attribute__((noinline)) void middle(void) {
  for (int i = 0; i < three; i++) leaf();
}

// The function that holds an address is the last that starts at or before it.
static UNCOUNTED int holds(void *function, char *address) {
  char *starts[] = {(char *)leaf, (char *)middle, (char *)main}, *last = 0;
  for (int i = 0; i < 3; i++) last = starts[i] <= address && starts[i] > last ? starts[i] : last;
  return last == function;
}

static UNCOUNTED int calls(void *caller, void *callee) {
  FILE *file = fopen("gmon.out", "rb");
  int total = 0;
  fseek(file, sizeof(struct gmon_hdr), SEEK_SET);
  for (int tag; (tag = getc(file)) != EOF;) {
    if (tag == GMON_TAG_TIME_HIST) {
      struct { char *low, *high; int bins; char rest[sizeof(struct gmon_hist_hdr) - 12]; } histogram;
      fread(&histogram, sizeof histogram, 1, file);
      fseek(file, histogram.bins * sizeof(HISTCOUNTER), SEEK_CUR);
    } else {
      struct { char *from, *to; int count; } arc;
      fread(&arc, sizeof arc, 1, file);
      total += holds(caller, arc.from) && holds(callee, arc.to) ? arc.count : 0;
    }
  }
  fclose(file);
  return total;
}

// This starts and stops the profiler as the start-up file of `-pg` does, so that it can read the result.
UNCOUNTED int main(void) {
  monstartup((unsigned long)&__executable_start, (unsigned long)&etext);
  for (int i = 0; i < seven; i++) middle();
  for (int i = 0; i < five; i++) leaf();
  _mcleanup();
  printf("main to middle %d, middle to leaf %d, main to leaf %d, leaf to middle %d\n", calls(main, middle),
         calls(middle, leaf), calls(main, leaf), calls(leaf, middle));
}
