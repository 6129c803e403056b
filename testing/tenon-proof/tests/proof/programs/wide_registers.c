#include "report.h"
#include "tenon.h"

typedef float Floats __attribute__((vector_size(16)));

/* No float arithmetic, which some rigs have no library for. */
#define IS(value, expected) same(&(__typeof__(expected)){ value }, &(__typeof__(expected)){ expected }, DATA_BYTES(expected))
#define DATA_BYTES(value) (__LDBL_MANT_DIG__ == 64 && sizeof(value) == 16 ? 10 : sizeof(value))
#define CHECK(condition) if (!(condition)) complain(#condition, ", line", __LINE__)

static int same(const void *left, const void *right, unsigned count) {
    while (count--)
        if (((const Byte *)left)[count] != ((const Byte *)right)[count]) return 0;
    return 1;
}

long double twice(long double value) { return IS(value, 1.25L) ? 2.5L : 2.0L; }

long double _Complex swapped(long double _Complex value) { return __builtin_complex(__imag__ value, __real__ value); }

Floats after_block(Floats first, Block block, Floats second) {
    return (Floats){ second[3], first[0], first[1], block.words[499] == 7 ? first[2] : 0 };
}

#if defined(__x86_64__) || defined(__aarch64__)
double sum_of_halves(int count, ...) {
    __builtin_va_list list;
    __builtin_va_start(list, count);
    _Float16 first = __builtin_va_arg(list, _Float16), second = __builtin_va_arg(list, _Float16);
    return same(&first, &(_Float16){ 1.5 }, 2) && same(&second, &(_Float16){ -0.25 }, 2) ? 1.25 : 0;
}
#endif

int main(void) {
    static const Block block = { .words[499] = 7 };
    for (int round = 0; round < 20; round++) ignoring_in_tail_position();
    CHECK(IS(ignoring_results(), 2.5));
    CHECK(IS(in_tail_position(1.25L), 2.5L));
    Floats value = { 1, 2, 3, 4 }, skipped = across_calls(value, &block, 1), moved = across_calls(value, &block, 0);
    CHECK(same(&skipped, &value, 16) && same(&moved, &(Floats){ 4, 4, 1, 2 }, 16));
#if defined(__x86_64__) || defined(__aarch64__)
    CHECK(IS(unnamed_halves(), 1.25));
#endif
    print("done\n");
    return 0;
}
