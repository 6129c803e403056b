// Measures carries, wide products and division by constants: n rounds of factorials, squares and Fibonacci numbers.
#include "random.h"

#define BASE 1000000000u

typedef struct { uint32_t *limbs; size_t count; } Big;

static Big one(void) {
    Big big = {malloc(1024 * sizeof(uint32_t)), 1};
    big.limbs[0] = 1;
    return big;
}

static void scale(Big *big, uint32_t factor) {
    uint64_t carry = 0;
    for (size_t i = 0; i < big->count; i++) {
        uint64_t product = (uint64_t)big->limbs[i] * factor + carry;
        big->limbs[i] = product % BASE;
        carry = product / BASE;
    }
    if (carry > 0) big->limbs[big->count++] = carry;
}

static void add(Big *big, const Big *other) {
    while (big->count < other->count) big->limbs[big->count++] = 0;
    uint32_t carry = 0;
    for (size_t i = 0; i < big->count; i++) {
        uint32_t sum = big->limbs[i] + carry;
        if (i < other->count) sum += other->limbs[i];
        carry = sum >= BASE;
        big->limbs[i] = sum - carry * BASE;
    }
    if (carry > 0) big->limbs[big->count++] = carry;
}

static Big times(const Big *a, const Big *b) {
    Big product = {calloc(a->count + b->count, sizeof(uint32_t)), a->count + b->count};
    for (size_t i = 0; i < a->count; i++) {
        uint64_t carry = 0;
        for (size_t j = 0; j < b->count; j++) {
            uint64_t sum = product.limbs[i + j] + (uint64_t)a->limbs[i] * b->limbs[j] + carry;
            product.limbs[i + j] = sum % BASE;
            carry = sum / BASE;
        }
        product.limbs[i + b->count] = carry;
    }
    return product;
}

static uint64_t digit_sum(const Big *big) {
    uint64_t sum = 0;
    for (size_t i = 0; i < big->count; i++) {
        for (uint32_t rest = big->limbs[i]; rest > 0; rest /= 10) sum += rest % 10;
    }
    return sum;
}

int main(int argc, char **argv) {
    if (argc < 2) return 1;
    size_t n = strtoul(argv[1], NULL, 10);
    Rng rng = {15};
    uint64_t total = 0;
    for (size_t round = 0; round < n; round++) {
        Big factorial = one(), a = one(), b = one();
        for (uint32_t factor = 2, end = 1500 + rng_next(&rng) % 100; factor < end; factor++) scale(&factorial, factor);
        for (uint32_t left = 3000 + rng_next(&rng) % 100; left > 0; left--) {
            add(&a, &b);
            add(&b, &a);
        }
        Big square = times(&factorial, &factorial), product = times(&square, &b);
        total += digit_sum(&product);
        free(factorial.limbs), free(a.limbs), free(b.limbs), free(square.limbs), free(product.limbs);
    }
    printf("digits %" PRIu64 "\n", total);
    return 0;
}
