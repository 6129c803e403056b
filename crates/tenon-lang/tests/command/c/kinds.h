/* One of each kind of declaration. `kinds.c` defines them, and `kinds.tn` uses them. */
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SHIFTED(n) (1u << (n))
#define PASTE(a, b) a##b
#define QUOTE(x) #x
#define COUNT 3
#define MASK (SHIFTED(COUNT) | PASTE(0x, 10))
#define BIG UINT64_C(0xffffffff00000000)
#define NEGATIVE (-2147483647 - 1)
#define LETTER '\n'
#define FOURCC 'RIFF'
#define HALF (1 / 2.0f)
#define HEX_REAL 0x1.8p1
#define GREETING "a\t\"b\" ${c} " QUOTE(d e)
#define NOWHERE ((void *)-1)
#define POINT_SIZE sizeof(struct point)
#define ORIGIN ((struct point){.y = 2})
#define old_name renamed
#define Boolean int
#define deep inner.value

enum colour { RED, GREEN = COUNT + 2, BLUE };
typedef enum { DOWN = -1, UP = 1 } direction;
struct point { float x, y; };
typedef struct handle handle;
typedef int (*operation)(int, int);
static const double table[2] = {1.5, 2};
static const short steps[] = {2, 3, 5};
static const char motto[] = "less";
static const struct { char tag[3]; } tagged[] = {{"ab"}, {"cd"}};

struct flags {
    unsigned low : 3, : 2, straddling : 9;
    int negative : 5;
    bool on : 1;
    enum colour colour : 3;
    char plain;
    uint64_t wide : 61;
};

struct shape {
    int type;
    union {
        struct { short width, height; };
        double radius;
    };
    struct { int value; } inner;
    int match, in;
    _Complex int unusable;
    char name[8];
    operation combine;
};

#pragma pack(push, 1)
struct wire { char kind; uint32_t length; };
#pragma pack(pop)

struct list { size_t count; int items[]; };
struct thing { int id; };

extern int counter;
extern const char banner[];
extern struct point corners[2];
extern int primes[];
extern handle fixed;
#define THIRD_PRIME (primes[(unsigned char)2])
#define FIXED ((const handle *)&fixed)

int thing(struct thing *thing);
int loop(int self);
int renamed(void) __asm__("actual_symbol");
struct flags make_flags(void);
void print_flags(struct flags flags);
void print_shape(const struct shape *shape);
struct wire grow(struct wire wire);
struct list *make_list(void);
handle *open_handle(int seed);
int read_handle(const handle *opened);
operation pick(direction which);
int apply(operation chosen, int a, int b);
long sum(int count, ...);

/* None of these can be imported, which matters only to a program that uses them. */
_Complex int precise(void);
#ifndef DEFINING
unknown_type broken(void);
#endif
