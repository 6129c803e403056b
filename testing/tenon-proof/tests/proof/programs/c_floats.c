/* Compares Tenon's conversions with the C compiler's, on numbers near the ties and the limits of each format. */
#include "report.h"
#include "tenon.h"

typedef union { _Float16 h; float f; double d; long double l; _Float128 q; long long i; Byte bytes[16]; } Any;

static const int sizes[] = { 2, 4, 8, __LDBL_MANT_DIG__ == 64 ? 10 : 16, 16, 8 };

static unsigned below(unsigned limit) {
    unsigned random;
    scramble((Byte *)&random, sizeof random);
    return random % limit;
}

static void invent(int kind, Any *value) {
    static const int limits[] = { -16383, -1074, -1022, -149, -126, -24, -14, 0, 15, 127, 1023, 16384 };
    scramble(value->bytes, 16);
    /* A run of zeros or ones at the end makes ties and carries. */
    int run = below(8 * sizes[kind]), ones = below(3) == 0;
    for (int bit = below(4) == 0; bit < run; bit++)
        value->bytes[bit / 8] = value->bytes[bit / 8] & ~(1 << bit % 8) | ones << bit % 8;
    if (kind != 3 && kind != 4) return;
    unsigned short *top = (unsigned short *)(value->bytes + sizes[kind] - 2);
    if (below(8)) *top = *top & 0x8000 | 16383 + limits[below(12)] + below(5) - 2 & 0x7fff;
    if (sizes[kind] == 10) value->bytes[7] = value->bytes[7] & 0x7f | (*top & 0x7fff ? 0x80 : 0);
}

#define EACH(from) to[0].h = from, to[1].f = from, to[2].d = from, to[3].l = from, to[4].q = from
#define IS_NAN(all, kind) (kind == 0 ? all[0].h != all[0].h : kind == 1 ? all[1].f != all[1].f \
    : kind == 2 ? all[2].d != all[2].d : kind == 3 ? all[3].l != all[3].l : all[4].q != all[4].q)

int main(void) {
    for (unsigned round = 0; round < 60000 && !failed; round++) {
        int kind = round % 6;
        Any from, to[5], ours[5];
        invent(kind, &from);
        if (kind == 0) EACH(from.h);
        if (kind == 1) EACH(from.f);
        if (kind == 2) EACH(from.d);
        if (kind == 3) EACH(from.l);
        if (kind == 4) EACH(from.q);
        if (kind == 5) EACH(from.i);
        convert(kind, from.bytes, ours[0].bytes);
        for (int wanted = 0; wanted < 5; wanted++)
            if (IS_NAN(to, wanted) ? !IS_NAN(ours, wanted) : __builtin_memcmp(&to[wanted], &ours[wanted], sizes[wanted]))
                complain("a conversion differs", ", from and to", kind << 4 | wanted);
    }
    print("done\n");
    return 0;
}
