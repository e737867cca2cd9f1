// Glibc's Swift module leaves out mallinfo2.
#include <malloc.h>
