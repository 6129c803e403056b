#include "parts.h"

int shared_count[64];
__attribute__((section("plugins"), used)) static const int plugin = 12;
__attribute__((constructor(101))) static void earliest(void) { order = 1; }

int replaced(void) {
    char text[20];
    volatile int size = 8;
    __builtin_memset(text, 0, size + 9), __builtin_memcpy(text, "abcdefgh", size), __builtin_memmove(text + 1, text, size);
    return __builtin_strlen(text) - (__builtin_memcmp(text, "aabcdefz", size) < 0);
}

int count_more(void) { return shared_count[63] += shared_count[1] = 10; }
__attribute__((aligned(16))) static int aligned(void) { return 0; }
static int (*volatile const pointer)(void) = aligned;
int is_aligned(void) { return ((unsigned long)pointer & 14) == pointer(); }

/* On a 32-bit CPU this needs libgcc, and Debian's for Xtensa lacks it. */
#ifdef __XTENSA__
long long quotient(long long a, long long b) { return a >> 20; }
#else
long long quotient(long long a, long long b) { return a / b; }
#endif
