// Two threads wait for each other without ever yielding, so only the clock can move them on.
#include "board.h"
#include "threads.h"

enum { ROUNDS = 4 };
static _Atomic int turn;

// The total stays in a register while the other thread runs.
static void play(int player, const char *name, float factor) {
  float total = 8;
  for (int round = 0; round < ROUNDS; round++) {
    while (turn != player) {}
    total *= factor;
    print(name);
    print_number((uint32_t)total);
    print("\n");
    turn = !player;
  }
}

static void ping(void) {
  play(0, "ping ", 2.5f);
  for (;;) {}
}

static void pong(void) {
  play(1, "pong ", 1.5f);
  stop(true);
}

int main(void) { run_threads(ping, pong); }
