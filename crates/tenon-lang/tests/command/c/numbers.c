#include <stdarg.h>

#include "numbers.h"

real total = 7.5L;

int is_third(real value) { return value == THIRD; }
int is_largest(real value) { return value == LDBL_MAX; }
real twice(real value) { return 2 * value; }
quad add_quads(quad left, half right) { return left + right; }
long double complex conjugate(long double complex z) { return ~z; }
struct pair swapped(struct pair pair) { return (struct pair){ pair.high, pair.low }; }
wide reversed(wide all) { return (wide){ all[3], all[2], all[1], all[0] }; }
real apply(real (*function)(real, floats, _Float16 complex), real value) {
    return function(value, (floats){ 1, 2, 3, 4 }, __builtin_complex((half)5, (half)6)) + 1;
}

struct all bumped(struct all all) {
    all.r += 1, all.h += 1, all.q += 1, all.z += 1, all.s += 1, all.w += 1;
    return all;
}

double sum(int count, ...) {
    va_list list;
    va_start(list, count);
    real sum = va_arg(list, real);
    sum += va_arg(list, half);
    sum += va_arg(list, floats)[3];
    return sum + __imag__ va_arg(list, float complex);
}
