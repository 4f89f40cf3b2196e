// Two threads that take turns at each tick.
#pragma once

// Starts the clock, and leaves the core to the threads. Neither may return.
_Noreturn void run_threads(void first(void), void second(void));

// The handlers of SysTick and PendSV.
void tick(void);
void switch_thread(void);
