#include "parts.h"

int order, tally[4];
int shared_count[2];
const char *const NAMES[2] = { "zero", "one" };
int count_more(void), nowhere(void);

__attribute__((constructor)) static void last(void) { order = order * 10 + 3; }
__attribute__((constructor(200))) static void middle(void) { order = order * 10 + 2; }

__attribute__((weak)) int replaced(void) { return -1; }
__attribute__((weak)) int from_tenon(int n) { return -n; }
int optional_parts(void) { return absent ? absent() : 5; }
int never_called(void) { return nowhere(); }

int choose(int which) {
    switch (which) {
        case 0: return from_tenon(tally[1]++);
        case 1: return count_more() + shared_count[1];
        case 2: return tally[2] += 7;
        case 3: return NAMES[tally[3] & 1][1];
        case 4: return replaced();
        case 5: return tally[0]--;
        case 6: return order ^ tally[0];
    }
    return 0;
}

__attribute__((section("plugins"), used)) static const int plugin = 30;
extern const int __start_plugins[], __stop_plugins[];
int plugin_sum(void) {
    int sum = 0;
    for (const int *next = __start_plugins; next < __stop_plugins; next++) sum += *next;
    return sum;
}
