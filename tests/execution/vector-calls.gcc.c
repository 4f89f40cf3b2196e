#define SIDE(name) gcc_##name
#include "vector-calls.h"
