/* C's expressions and statements. Tenon and a C compiler both compile `compute`, and must agree on any arguments. */
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

typedef unsigned long long word;
#define MIX(hash, value) ((hash) = (hash) * 1000003 + (word)(value))

static inline word promotions(word a, word b) {
    word h = 0;
    signed char c = a; unsigned char u = b; short s = a >> 8; unsigned short w = b >> 8;
    int i = a; unsigned n = b; long l = a; _Bool t = b & 6;
    MIX(h, c + u); MIX(h, ~u); MIX(h, -w); MIX(h, s * c); MIX(h, i < n); MIX(h, l < n); MIX(h, c < u); MIX(h, u << 20);
    MIX(h, s >> 3); MIX(h, i / 7); MIX(h, i % 7); MIX(h, n / 7); MIX(h, i / 7u); MIX(h, t + t); MIX(h, (char)a);
    MIX(h, t ? i : n); MIX(h, sizeof(t ? c : s)); MIX(h, -1 < 0u); MIX(h, 0x80000000 > -1); MIX(h, 2147483648 > -1);
    c += u; u -= 300; s *= w; w >>= 2; t += 2; i ^= c; n %= w | 1; c /= 3u; u++; --s;
    MIX(h, c); MIX(h, u); MIX(h, s); MIX(h, w); MIX(h, t); MIX(h, i); MIX(h, n); MIX(h, u = 511); MIX(h, c++);
    MIX(h, '\377'); MIX(h, u'\u00e9'); MIX(h, sizeof L"ab"); MIX(h, U"a\U0001F600"[1]); MIX(h, "\e\u00e9"[a % 4]);
    return h;
}

static inline word reals(word a, word b) {
    word h = 0;
    float f = (short)a / 3.0f; double d = (int)b * 0.1;
    MIX(h, (int)(f * 7)); MIX(h, (long long)(f + d)); MIX(h, f < d); MIX(h, !f); MIX(h, (_Bool)0.5);
    f += 0.1; d = -d; f++;
    union { float real; uint32_t bits; } single = { f };
    union { double real; word bits; } twice = { .real = d / (f * f + 1) + (float)a };
    MIX(h, single.bits); MIX(h, twice.bits); MIX(h, (int)(1.0L / 3 * 300));
    twice.bits = a | (b & 1 ? 0x7ff0ull << 48 : 0);
    MIX(h, __builtin_isnan(twice.real)); MIX(h, !!__builtin_signbit(twice.real)); MIX(h, __builtin_isfinite(twice.real));
    MIX(h, __builtin_fpclassify(1, 2, 3, 4, 5, twice.real)); MIX(h, twice.real != twice.real); MIX(h, __builtin_fabs(d) > 9);
    return h;
}

struct flags { unsigned low : 3, : 2, middle : 9; int negative : 5; _Bool on : 1; char plain; word wide : 40; long long tail : 33; };
struct __attribute__((packed)) tight { char tag; unsigned across : 23; word far : 62; short pair[2]; };

static inline word bit_fields(word a, word b) {
    word h = 0;
    struct flags f = { a, b, a >> 9, b & 4, 7, a, b };
    struct tight t = { .far = a, .tag = 1, b };
    volatile struct flags copy = f;
    MIX(h, f.low - 8 < 0); MIX(h, f.middle); MIX(h, f.negative); MIX(h, f.on); MIX(h, f.wide); MIX(h, f.tail);
    MIX(h, f.low = b); MIX(h, f.negative += 17); MIX(h, f.middle--); MIX(h, ++f.low); MIX(h, f.plain); MIX(h, ~f.middle);
    MIX(h, f.wide << 9); MIX(h, -f.wide); MIX(h, f.wide + f.tail); MIX(h, f.wide + 1ull);
    t.across ^= a; t.pair[a & 1] = b; copy.middle |= 5; f = copy;
    MIX(h, t.across); MIX(h, t.far); MIX(h, t.tag); MIX(h, t.pair[0]); MIX(h, f.middle); MIX(h, f.tail);
    return h;
}

static inline word statements(word a, word b) {
    word h = 0;
    int count = a % 13 + 1, rounds = (count + 3) / 4;
    switch (count % 4) {
        case 0: do { MIX(h, 0);
        case 3: MIX(h, 3); __attribute__((fallthrough));
        case 2: MIX(h, 2); if (b & 1) continue;
        case 1: MIX(h, 1); } while (--rounds > 0);
    }
    switch ((signed char)b) { case -128 ... -9: h++; break; default: h += 2; case 5: case 'a' ... 'z': h *= 3; }
    switch (a << 62) { case 1ull << 63: h += 9; }
    for (int i = 0, j = 9; i < j; i++, j--) { if (i == (int)(b % 5)) continue; else if (j == (int)(a % 9)) break; MIX(h, i * j); }
    if (a & 1) goto inside;
    while (count-- > 0) { MIX(h, count); inside: if (count == 3) goto out; h ^= 5; }
    { typedef short count; count shadow = sizeof(count); enum { ONE = 1 }; struct flags { char only; }; h += shadow + ONE + sizeof(struct flags); }
out:
    h += ({ __label__ again; int n = 0; again: if (++n < (int)(b % 4)) goto again; n; });
    MIX(h, (a & 2) && h++); MIX(h, (b & 2) || h++); MIX(h, (b & 4) ?: 9); MIX(h, (count = 4, count + 1));
    return h;
}

struct point { short x, y; };
struct shape { struct point corners[2]; union { float radius; char name[4]; }; const char *label; double weight; };
static const struct shape UNIT = { { { 1, 2 }, [1].y = 4 }, .name = "abcd", "unit" };
static const unsigned char SQUARES[] = { [0 ... 2] = 7, 9, [6] = 36, 49 };
static const struct flags PRESET = { 5, 300, -3, 1, .tail = -2 };
static const short *const SECOND = &UNIT.corners[1].y;

static inline struct point swapped(struct point p) { return (struct point){ p.y, p.x }; }
static inline struct shape grown(struct shape s, int by) { s.corners[1].x += by; s.weight++; return s; }
static inline int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
static int later(int);
static inline int next(void) { static int count = 3; return count++; }
static int (*const STEPS[])(int) = { factorial, &later };
static int later(int n) { return -n; }

static inline word records(word a, word b) {
    word h = 0;
    struct shape s = { a, b, 3, 4, .label = "own" }, other = a & 1 ? UNIT : grown(s, b & 255);
    int grid[][3] = { 1, 2, 3, { a }, b }, *p = &grid[2][0], (*row)[3] = grid + 1;
    char text[6] = "hi";
    s = (struct shape){ { s.corners[1], swapped(s.corners[0]) } };
    MIX(h, s.corners[1].x); MIX(h, s.corners[0].y); MIX(h, !s.label); MIX(h, other.corners[1].x); MIX(h, other.label[1]);
    MIX(h, (int)other.weight); MIX(h, UNIT.name[b & 3]); MIX(h, *SECOND); MIX(h, SQUARES[a & 7]); MIX(h, sizeof SQUARES);
    MIX(h, PRESET.negative * PRESET.middle + PRESET.tail); MIX(h, sizeof grid); MIX(h, **row); MIX(h, row - grid); MIX(h, text[a % 6]);
    MIX(h, *p++); MIX(h, p > *row); MIX(h, offsetof(struct shape, corners[1].y)); MIX(h, (size_t)&((struct shape *)0)->label);
    MIX(h, STEPS[b & 1](a % 9)); MIX(h, (*STEPS[0])(4)); MIX(h, ((int[]){ 5, 6 })[a & 1]); MIX(h, next()); MIX(h, __func__[2]);
    return h;
}

static inline word builtins(word a, word b) {
    word h = 0;
    int narrow; unsigned char byte; long long wide; __auto_type same = (short)a; __typeof__(same + 1) more = same;
    MIX(h, __builtin_clz(a | 1)); MIX(h, __builtin_ctzll(b | 1ull << 50)); MIX(h, __builtin_popcountl(a)); MIX(h, __builtin_ffs(b));
    MIX(h, __builtin_parity(a)); MIX(h, __builtin_clrsb(a)); MIX(h, __builtin_bswap16(a)); MIX(h, __builtin_bswap64(b));
    MIX(h, __builtin_add_overflow((int)a, (unsigned)b, &narrow)); MIX(h, narrow); MIX(h, __builtin_sub_overflow(a, b, &byte)); MIX(h, byte);
    MIX(h, __builtin_mul_overflow(a, b, &wide)); MIX(h, wide); MIX(h, __builtin_smul_overflow(a, 3, &narrow));
    MIX(h, __builtin_expect(more, 0)); MIX(h, __builtin_constant_p(3 + 4)); MIX(h, __builtin_choose_expr(sizeof same == 2, 7, (void)0));
    MIX(h, __builtin_types_compatible_p(__typeof__(more), const int)); MIX(h, _Generic(same, short: 1, int: 2, default: 3));
    MIX(h, _Generic("a", char *: 4, const char *: 5)); MIX(h, _Alignof(double));
    __builtin_memcpy(&narrow, (char *)&a + 1, sizeof narrow); MIX(h, narrow);
    if (sizeof(int) == 3) __asm__("never compiled");
#ifdef __SIZEOF_INT128__
    MIX(h, __builtin_bswap128((unsigned __int128)a * b) >> 9);
    MIX(h, (unsigned __int128)a * b >> 64); MIX(h, ((__int128)(long long)a << 9) / 1000);
#endif
    return h;
}

#define UPDATES(x) \
    MIX(h, __atomic_fetch_add(&x, b, __ATOMIC_RELAXED)); MIX(h, __atomic_sub_fetch(&x, 77, 5)); MIX(h, __sync_fetch_and_or(&x, 9)); \
    MIX(h, __sync_nand_and_fetch(&x, a)); MIX(h, __atomic_exchange_n(&x, b & 1, 5)); MIX(h, __sync_val_compare_and_swap(&x, 1, a)); \
    { __typeof__(x) seen = 0; MIX(h, __atomic_compare_exchange_n(&x, &seen, -3, 0, 5, 5)); MIX(h, seen); __atomic_load(&x, &seen, 2); \
      __atomic_store_n(&x, seen + 1, 3); MIX(h, __sync_bool_compare_and_swap(&x, -2, b)); }

static inline word atomics(word a, word b) {
    word h = 0;
    struct { int whole; signed char bytes[2]; unsigned short half; word wide; int *pointer; } all = { a, { a, b }, b, a, &all.whole };
#ifdef __GCC_HAVE_SYNC_COMPARE_AND_SWAP_8
    _Atomic short count = a; int *_Atomic cursor = &all.whole;
    MIX(h, count++); MIX(h, count *= 3); MIX(h, count = b); MIX(h, --count); MIX(h, *cursor++); MIX(h, cursor - &all.whole);
    UPDATES(all.whole); UPDATES(all.bytes[a & 1]); UPDATES(all.half); UPDATES(all.wide);
    all.bytes[1] &= 1; MIX(h, __atomic_test_and_set(&all.bytes[1], 5)); __sync_synchronize();
#endif
    MIX(h, *__atomic_load_n(&all.pointer, __ATOMIC_ACQUIRE)); MIX(h, all.bytes[0]); MIX(h, all.bytes[1]); MIX(h, all.half); MIX(h, all.wide);
    return h;
}

/* Each compiler also reads a list that the other has made. */
static inline word list_hash(int count, va_list list) {
    word h = 0;
    while (count--) { MIX(h, va_arg(list, int)); MIX(h, (int)va_arg(list, double)); MIX(h, va_arg(list, word)); }
    return h;
}
word list_hash_by_c(int count, va_list list), call_with_list(word (*)(int, va_list), ...);

static inline word hash_twice(int count, ...) {
    va_list list, copy;
    va_start(list, count); va_copy(copy, list);
    word h = list_hash(count, list);
    MIX(h, list_hash_by_c(count, copy));
    va_end(list); va_end(copy);
    return h;
}

static inline word variadics(word a, word b) {
#define THREE (char)a, 1.5f, b, (int)b, -7.0, a, 3, (double)(short)a, a ^ b
    return hash_twice(3, THREE) + hash_twice(0) + call_with_list(list_hash, THREE, THREE, THREE);
}

enum { KINDS = 8 };
static inline word compute(int kind, word a, word b) {
    word (*const kinds[KINDS])(word, word) = { promotions, reals, bit_fields, statements, records, builtins, atomics, variadics };
    return kinds[kind](a, b);
}

word computed_by_c(int kind, word a, word b);
