// Measures backtracking, small arrays and bit sets: n rounds of placing queens, pancake flips and a Latin square count.
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct { size_t size; bool columns[16], rising[32], falling[32]; } Queens;

static uint64_t place(Queens *queens, size_t row) {
    if (row == queens->size) return 1;
    uint64_t count = 0;
    for (size_t column = 0, size = queens->size; column < size; column++) {
        size_t up = row + column, down = row + queens->size - column;
        if (queens->columns[column] || queens->rising[up] || queens->falling[down]) continue;
        queens->columns[column] = queens->rising[up] = queens->falling[down] = true;
        count += place(queens, row + 1);
        queens->columns[column] = queens->rising[up] = queens->falling[down] = false;
    }
    return count;
}

static void swap(uint8_t *items, size_t i, size_t j) {
    uint8_t held = items[i];
    items[i] = items[j], items[j] = held;
}

static uint32_t flips(const uint8_t *order) {
    uint8_t stack[12];
    memcpy(stack, order, 12);
    uint32_t count = 0;
    for (; stack[0] != 0; count++) {
        for (size_t low = 0, high = stack[0]; low < high; low++, high--) swap(stack, low, high);
    }
    return count;
}

static uint32_t permute(uint8_t *order, size_t size) {
    if (size == 1) return flips(order);
    uint32_t total = 0;
    for (size_t i = 0; i < size; i++) {
        total += permute(order, size - 1);
        swap(order, size % 2 == 0 ? i : 0, size - 1);
    }
    return total;
}

static uint64_t latin(uint32_t *rows, uint32_t *columns, uint32_t size, uint32_t cell) {
    if (cell == size * size) return 1;
    uint32_t row = cell / size, column = cell % size, unused = ~(rows[row] | columns[column]) & ((1u << size) - 1);
    if (row == 0) unused &= 1u << column;
    uint64_t count = 0;
    while (unused != 0) {
        uint32_t bit = unused & -unused;
        unused ^= bit;
        rows[row] |= bit, columns[column] |= bit;
        count += latin(rows, columns, size, cell + 1);
        rows[row] ^= bit, columns[column] ^= bit;
    }
    return count;
}

int main(int argc, char **argv) {
    if (argc < 2) return 1;
    size_t n = strtoul(argv[1], NULL, 10);
    uint64_t totals[3] = {0};
    uint8_t order[12] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
    for (size_t round = 0; round < n; round++) {
        Queens queens = {.size = 9 + round % 2};
        totals[0] += place(&queens, 0);
        totals[1] += permute(order, 7 + round % 2);
        uint32_t rows[8] = {0}, columns[8] = {0};
        for (uint32_t size = 3; size < 6; size++) totals[2] += latin(rows, columns, size, 0);
    }
    printf("queens %" PRIu64 " flips %" PRIu64 " squares %" PRIu64 "\n", totals[0], totals[1], totals[2]);
    return 0;
}
