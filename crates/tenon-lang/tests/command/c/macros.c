#include "macros.h"
#include <stdarg.h>

int (both_ways)(int x) { return x; }
int surely(void) { return 7; }
int unprototyped(int a, double b) { return a + b; }
__thread int per_thread = 5;
int per_thread_in_c(void) { return per_thread; }
const int size_of_microsoft_in_c = sizeof(struct microsoft);

int variadic(int x, ...) {
    va_list list;
    va_start(list, x);
    int (*function)(int) = va_arg(list, int (*)(int));
    return va_arg(list, void *) ? 0 : function(x);
}
