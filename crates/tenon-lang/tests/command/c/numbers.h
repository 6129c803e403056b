#include <complex.h>
#include <float.h>

typedef long double real;
typedef _Float16 half;
typedef _Float128 quad;
typedef float floats __attribute__((vector_size(16)));
typedef int ints __attribute__((vector_size(16)));
typedef short shorts __attribute__((vector_size(8)));
typedef double wide __attribute__((vector_size(32)));

struct all { char tag; real r; half h; quad q; float complex z; shorts s; wide w; };
struct pair { floats low, high; };
extern real total;

#define THIRD (1.0L / 3)
static const struct all PRESET = { .r = THIRD, .h = 0.5, .s = { 1, 2, 3, 4 } };

int is_third(real);
int is_largest(real);
real twice(real);
quad add_quads(quad, half);
long double complex conjugate(long double complex);
struct all bumped(struct all);
struct pair swapped(struct pair);
wide reversed(wide);
double sum(int count, ...);
real apply(real (*)(real, floats, _Float16 complex), real);

static inline double narrowed(real value) { return value; }
static inline real widened(long long value, int again) { real held = value; return again ? twice(held) : held; }
static inline floats with_first(floats all, float first) { all[0] = first; return all; }
static inline ints bits_of(float a) { return (ints)(floats){ a, a }; }
static inline struct all copied(const struct all *from) { struct all to = { .z = from->z, .q = from->h }; return to; }
#define DOUBLED(x) twice(x)
#define LAST_LANE(v) ((v)[3])
#define SUM_WITH_HALF(h) sum(1, 1.0L, (half)(h), (floats){ 1, 2, 3, 4 }, PRESET.z)
