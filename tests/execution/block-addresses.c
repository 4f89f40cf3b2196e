// Labels as values: in a table, as differences, and in a register.
// TEST: run all O0 O2
// TEST: reassemble all

__attribute__((noinline)) int interpret(const char *code) {
  static void *const table[] = {&&add, &&twice, &&stop};
  static const int distances[] = {0, &&twice - &&add, &&stop - &&add};
  int value = 0;
  goto *table[(int)*code++];
add:
  value += 3;
  goto *(&&add + distances[(int)*code++]);
twice:
  value *= 2;
  goto *table[(int)*code++];
stop:
  return value;
}

int main(void) { return interpret("\0\1\0\0\1\1\2") != 48; }
