// Threads lose no atomic update, and each has its own variables under all four models.
// TEST: run a32 t32-pic with:threads.gcc.c
// TEST: run a32 t32-pic O0 Oz clang:-fPIC -relocation-model=pic with:threads.gcc.c
// TEST: run t32-pic lld clang:-fPIC with:threads.gcc.c
// TEST: object t32-pic clang:-fPIC check:MODELS
// MODELS-DAG: R_ARM_TLS_GD32 {{.*}} general
// MODELS-DAG: R_ARM_TLS_IE32 {{.*}} initial
// MODELS-DAG: R_ARM_TLS_LE32 {{.*}} fixed
#include <pthread.h>

enum { THREADS = 4, ROUNDS = 20000 };
#define MODEL(name) __thread __attribute__((tls_model(name)))
extern MODEL("global-dynamic") int general;
extern MODEL("initial-exec") long long initial;
static MODEL("local-dynamic") volatile short local[3] = {0, 0, 3};
MODEL("local-exec") int fixed;
long long sum_of_own(void);

static _Atomic unsigned short narrow;
static _Atomic unsigned long long wide;

static void *work(void *argument) {
  int own = (int)argument;
  general += own, initial += own, local[2] += own, fixed += own;
  for (int round = 0; round < ROUNDS; round++) narrow++, wide += 0xffffffff;
  return (void *)(sum_of_own() + local[2] != 6 + 4 * own);
}

int main(void) {
  pthread_t threads[THREADS];
  int failures = 0;
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], 0, work, (void *)(100 * i + 100));
  for (int i = 0; i < THREADS; i++) {
    void *failed;
    pthread_join(threads[i], &failed);
    failures += failed != 0;
  }
  return failures || sum_of_own() != 3 || narrow != (unsigned short)(THREADS * ROUNDS) ||
         wide != 0xffffffffull * THREADS * ROUNDS;
}
