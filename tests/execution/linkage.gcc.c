#include <stdio.h>

__attribute__((common)) int shared;
extern int target;
extern _Thread_local int per_thread;

int replaced(void) { return 2; }
__attribute__((constructor(1000))) static void middle(void) { printf("middle "); }
void bump(void) { target++, shared = 3, per_thread += 7; }
