// Measures two-dimensional indexing: n rounds of the game of life, a flood fill and a heat stencil.
#include "random.h"

typedef struct { int x, y; } Point;
typedef struct { int width, height; uint8_t *cells; } Grid;

static const Point STEPS[4] = {{1, 0}, {-1, 0}, {0, 1}, {0, -1}};

static uint8_t cell_at(const Grid *grid, int x, int y) {
    if (x < 0 || y < 0 || x >= grid->width || y >= grid->height) return 0;
    return grid->cells[y * grid->width + x];
}

static void step(const Grid *grid, Grid *next) {
    for (int y = 0; y < grid->height; y++) {
        for (int x = 0; x < grid->width; x++) {
            uint8_t around = 0;
            for (int dy = -1; dy <= 1; dy++) {
                for (int dx = -1; dx <= 1; dx++) {
                    if (dx != 0 || dy != 0) around += cell_at(grid, x + dx, y + dy);
                }
            }
            next->cells[y * grid->width + x] = around == 3 || (around == 2 && cell_at(grid, x, y) == 1);
        }
    }
}

static int64_t flood(const Grid *grid) {
    size_t size = grid->width * grid->height, head = 0, tail = 1;
    int *distances = memset(malloc(size * sizeof(int)), 0xff, size * sizeof(int));
    Point *queue = malloc(size * sizeof *queue);
    queue[0] = (Point){0, 0};
    distances[0] = 0;
    int64_t total = 0;
    while (head < tail) {
        Point point = queue[head++];
        int distance = distances[point.y * grid->width + point.x];
        total += distance;
        for (int way = 0; way < 4; way++) {
            int nx = point.x + STEPS[way].x, ny = point.y + STEPS[way].y;
            if (nx < 0 || ny < 0 || nx >= grid->width || ny >= grid->height) continue;
            int index = ny * grid->width + nx;
            if (grid->cells[index] == 0 && distances[index] < 0) {
                distances[index] = distance + 1;
                queue[tail++] = (Point){nx, ny};
            }
        }
    }
    free(distances);
    free(queue);
    return total;
}

static void diffuse(const float *from, float *to, size_t width, size_t height) {
    for (size_t y = 1; y < height - 1; y++) {
        for (size_t x = 1; x < width - 1; x++) {
            size_t at = y * width + x;
            to[at] = 0.6f * from[at] + 0.1f * (from[at - 1] + from[at + 1] + from[at - width] + from[at + width]);
        }
    }
}

int main(int argc, char **argv) {
    if (argc < 2) return 1;
    int n = atoi(argv[1]);
    Rng rng = {16};
    int width = 120 + rng_next(&rng) % 16, height = 120 + rng_next(&rng) % 16;
    size_t size = width * height;
    Grid grid = {width, height, calloc(size, 1)}, next = {width, height, calloc(size, 1)};
    float *heat = malloc(size * sizeof *heat), *spare = malloc(size * sizeof *spare);
    for (size_t at = 0; at < size; at++) heat[at] = spare[at] = 1.0f;
    uint64_t population = 0;
    int64_t reach = 0;
    for (int round = 0; round < n; round++) {
        if (round % 50 == 0) {
            for (size_t at = 0; at < size; at++) grid.cells[at] = rng_next(&rng) % 3 == 0;
        }
        step(&grid, &next);
        Grid held = grid;
        grid = next, next = held;
        for (size_t at = 0; at < size; at++) population += grid.cells[at];
        reach += flood(&grid);
        for (size_t at = 0; at < size; at++) heat[at] += grid.cells[at];
        for (int pass = 0; pass < 8; pass++) {
            diffuse(heat, spare, width, height);
            diffuse(spare, heat, width, height);
        }
    }
    printf("population %" PRIu64 " reach %" PRId64 " heat %.3f\n", population, reach, heat[size / 2 + 7]);
    return 0;
}
