#define ALL theirs
#include "program.h"
