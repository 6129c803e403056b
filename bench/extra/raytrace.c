// Measures small float structs, optional results and recursion: n frames of mirrored spheres.
#include "random.h"

enum { SIZE = 160 };

typedef struct { double x, y, z; } Vector;
typedef struct { Vector centre; double radius, shine; } Sphere;
typedef struct { Vector origin, direction; } Ray;
typedef struct { double distance; size_t index; } Hit;

static Vector plus(Vector a, Vector b) { return (Vector){a.x + b.x, a.y + b.y, a.z + b.z}; }
static Vector minus(Vector a, Vector b) { return (Vector){a.x - b.x, a.y - b.y, a.z - b.z}; }
static Vector times(Vector a, double factor) { return (Vector){a.x * factor, a.y * factor, a.z * factor}; }
static double dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static Vector unit(Vector a) { return times(a, 1.0 / sqrt(dot(a, a))); }

static bool meet(const Sphere *sphere, const Ray *ray, double *distance) {
    Vector offset = minus(sphere->centre, ray->origin);
    double along = dot(offset, ray->direction);
    double square = sphere->radius * sphere->radius - dot(offset, offset) + along * along;
    if (square < 0.0) return false;
    *distance = along - sqrt(square);
    return !(*distance < 1e-6);
}

static bool nearest(const Sphere *spheres, size_t count, const Ray *ray, Hit *best) {
    bool found = false;
    double limit = 1e30, distance;
    for (size_t index = 0; index < count; index++) {
        if (meet(&spheres[index], ray, &distance) && distance < limit) {
            limit = distance;
            *best = (Hit){distance, index};
            found = true;
        }
    }
    return found;
}

static double trace(const Sphere *spheres, size_t count, Ray ray, Vector light, int depth) {
    Hit hit, blocker;
    if (!nearest(spheres, count, &ray, &hit)) return 0.1;
    Sphere sphere = spheres[hit.index];
    Vector point = plus(ray.origin, times(ray.direction, hit.distance)), normal = unit(minus(point, sphere.centre));
    double shade = dot(normal, light);
    if (shade < 0.0 || nearest(spheres, count, &(Ray){point, light}, &blocker)) shade = 0.0;
    if (depth == 0) return shade;
    Vector direction = minus(ray.direction, times(normal, 2.0 * dot(ray.direction, normal)));
    return shade + sphere.shine * trace(spheres, count, (Ray){point, direction}, light, depth - 1);
}

static double uniform(Rng *rng) { return rng_next(rng) / 4294967296.0; }

int main(int argc, char **argv) {
    if (argc < 2) return 1;
    int n = atoi(argv[1]);
    Rng rng = {13};
    size_t count = 0;
    Sphere *spheres = malloc(24 * sizeof *spheres);
    while (count < 24) {
        double x = 8.0 * uniform(&rng) - 4.0, y = 8.0 * uniform(&rng) - 4.0, z = 6.0 * uniform(&rng) + 7.0;
        double radius = 0.5 + uniform(&rng);
        spheres[count++] = (Sphere){{x, y, z}, radius, 0.5 * uniform(&rng)};
    }
    uint32_t histogram[16] = {0}, sum = 0;
    for (int frame = 0; frame < n; frame++) {
        Vector light = unit((Vector){frame % 7 - 3.0, 2.0, -3.0});
        for (int row = 0; row < SIZE; row++) {
            for (int column = 0; column < SIZE; column++) {
                Vector direction = unit((Vector){column - SIZE / 2, row - SIZE / 2, SIZE});
                int level = trace(spheres, count, (Ray){{0, 0, 0}, direction}, light, 4) * 10.0;
                histogram[level < 15 ? level : 15]++;
            }
        }
    }
    for (int level = 0; level < 16; level++) sum = sum * 31 + histogram[level];
    printf("histogram %08" PRIx32 "\n", sum);
    return 0;
}
