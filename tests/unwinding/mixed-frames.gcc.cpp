#define US gcc
#define THEM thenar
#define LETTER 'A'
#include "mixed-frames.h"
