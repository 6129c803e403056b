#define DEFINING
#include "kinds.h"

#include <stdarg.h>
#include <stdio.h>

struct handle { int seed; };

int counter = 40;
int primes[] = {2, 3, 5};
handle fixed = {11};
const char banner[] = "banner";
struct point corners[2] = {{1, 2}, {3, 4}};

static int add(int a, int b) { return a + b; }

int thing(struct thing *thing) { return thing->id + counter; }
int loop(int self) { return self + 1; }
int renamed(void) { return 77; }
struct flags make_flags(void) { return (struct flags){5, 300, -7, true, BLUE, 'x', (1ull << 60) + 9}; }
struct wire grow(struct wire wire) { return (struct wire){wire.kind, wire.length * 2}; }
int read_handle(const handle *opened) { return opened->seed; }
operation pick(direction which) { return which == UP ? add : NULL; }
int apply(operation chosen, int a, int b) { return chosen ? chosen(a, b) : -1; }

void print_flags(struct flags f) {
    printf("%u %u %d %d %d %d %.0f\n", f.low, f.straddling, f.negative, f.on, f.colour, f.plain, (double)(f.wide >> 40));
}

void print_shape(const struct shape *s) {
    printf("%d %d %d %d %d %d %d\n", s->type, s->width, s->height, s->deep, s->match, s->in, s->combine(6, 7));
}

struct list *make_list(void) {
    static struct list list = {2, {10, 20}};
    return &list;
}

handle *open_handle(int seed) {
    static handle only;
    only.seed = seed;
    return &only;
}

long sum(int count, ...) {
    va_list more;
    long total = 0;
    va_start(more, count);
    while (count--) total += va_arg(more, int);
    va_end(more);
    return total;
}
