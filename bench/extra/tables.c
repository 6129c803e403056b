// Measures dynamic programming: n rounds of common subsequence, edit distance, knapsack and all shortest paths.
#include "random.h"

static uint32_t least(uint32_t a, uint32_t b) { return a < b ? a : b; }
static uint32_t most(uint32_t a, uint32_t b) { return a > b ? a : b; }

static uint8_t *letters(Rng *rng, size_t count) {
    uint8_t *text = malloc(count);
    for (size_t at = 0; at < count; at++) text[at] = rng_next(rng) % 4;
    return text;
}

static uint32_t common(const uint8_t *a, size_t rows, const uint8_t *b, size_t columns) {
    uint32_t **table = malloc((rows + 1) * sizeof *table);
    for (size_t i = 0; i <= rows; i++) table[i] = calloc(columns + 1, sizeof **table);
    for (size_t i = 1; i <= rows; i++) {
        for (size_t j = 1; j <= columns; j++) {
            if (a[i - 1] == b[j - 1]) table[i][j] = table[i - 1][j - 1] + 1;
            else table[i][j] = most(table[i - 1][j], table[i][j - 1]);
        }
    }
    uint32_t length = table[rows][columns];
    for (size_t i = 0; i <= rows; i++) free(table[i]);
    free(table);
    return length;
}

static uint32_t edits(const uint8_t *a, size_t rows, const uint8_t *b, size_t columns) {
    uint32_t *above = calloc(columns + 1, sizeof *above), *row = calloc(columns + 1, sizeof *row);
    for (size_t j = 0; j <= columns; j++) above[j] = j;
    for (size_t i = 0; i < rows; i++) {
        row[0] = i + 1;
        for (size_t j = 0; j < columns; j++) row[j + 1] = least(above[j] + (a[i] != b[j]), least(above[j + 1], row[j]) + 1);
        uint32_t *held = above;
        above = row, row = held;
    }
    uint32_t count = above[columns];
    free(above);
    free(row);
    return count;
}

static int64_t knapsack(Rng *rng, size_t capacity) {
    int64_t *best = calloc(capacity + 1, sizeof *best);
    for (int item = 0; item < 100; item++) {
        size_t weight = 1 + rng_next(rng) % 200;
        int64_t value = rng_next(rng) % 1000;
        for (size_t room = capacity; room >= weight; room--) {
            int64_t with = best[room - weight] + value;
            best[room] = best[room] > with ? best[room] : with;
        }
    }
    int64_t total = best[capacity];
    free(best);
    return total;
}

static int64_t all_paths(Rng *rng, int size) {
    int32_t *lengths = malloc(size * size * sizeof *lengths);
    for (int at = 0; at < size * size; at++) lengths[at] = 1 + rng_next(rng) % 1000;
    for (int k = 0; k < size; k++) {
        for (int i = 0; i < size; i++) {
            int32_t first = lengths[i * size + k];
            for (int j = 0; j < size; j++) {
                int32_t through = first + lengths[k * size + j];
                if (through < lengths[i * size + j]) lengths[i * size + j] = through;
            }
        }
    }
    int64_t total = 0;
    for (int at = 0; at < size * size; at++) total += lengths[at];
    free(lengths);
    return total;
}

int main(int argc, char **argv) {
    if (argc < 2) return 1;
    size_t n = strtoul(argv[1], NULL, 10);
    Rng rng = {14};
    int64_t sums[4] = {0};
    for (size_t round = 0; round < n; round++) {
        uint8_t *a = letters(&rng, 400);
        size_t columns = 380 + rng_next(&rng) % 40;
        uint8_t *b = letters(&rng, columns);
        sums[0] += common(a, 400, b, columns);
        sums[1] += edits(a, 400, b, columns);
        sums[2] += knapsack(&rng, 3000 + rng_next(&rng) % 100);
        sums[3] += all_paths(&rng, 60 + rng_next(&rng) % 8);
        free(a);
        free(b);
    }
    printf("common %" PRId64 " edits %" PRId64 " knapsack %" PRId64 " paths %" PRId64 "\n", sums[0], sums[1], sums[2], sums[3]);
    return 0;
}
