/* What `first.c` and `second.c` define. */
extern int order, tally[4];
extern const char *const NAMES[2];
int choose(int which), replaced(void), optional_parts(void), plugin_sum(void), is_aligned(void);
long long quotient(long long a, long long b);
int from_tenon(int);
int absent(void) __attribute__((weak));
