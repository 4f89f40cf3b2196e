__thread int general = 1;
__thread long long initial = 2;
extern __thread int fixed;

long long sum_of_own(void) { return general + initial + fixed; }
