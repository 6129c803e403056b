// Measures hash chains, byte comparison and bit packing: n round trips of a text through an LZ77 coder.
#include "random.h"

enum { WINDOW = 4096, LONGEST = 34 };
#define NONE 0xffffffffu

typedef struct { uint8_t *bytes; size_t length; uint64_t pending; uint32_t count; } BitWriter;
typedef struct { const uint8_t *bytes; size_t at; uint64_t pending; uint32_t count; } BitReader;

static void put(BitWriter *out, uint32_t value, uint32_t width) {
    out->pending |= (uint64_t)value << out->count;
    out->count += width;
    while (out->count >= 8) {
        out->bytes[out->length++] = out->pending & 0xff;
        out->pending >>= 8;
        out->count -= 8;
    }
}

static uint32_t take(BitReader *in, uint32_t width) {
    while (in->count < width) {
        in->pending |= (uint64_t)in->bytes[in->at++] << in->count;
        in->count += 8;
    }
    uint32_t value = in->pending & ((1ull << width) - 1);
    in->pending >>= width;
    in->count -= width;
    return value;
}

static size_t hash(const uint8_t *text, size_t at) {
    uint32_t word = text[at] | text[at + 1] << 8 | text[at + 2] << 16;
    return word * 2654435761u >> 20;
}

static BitWriter pack(const uint8_t *text, size_t size) {
    BitWriter out = {malloc(2 * size), 0, 0, 0};
    uint32_t *head = memset(malloc(4 * 4096), 0xff, 4 * 4096), *previous = memset(malloc(4 * size), 0xff, 4 * size);
    for (size_t at = 0; at < size;) {
        size_t best = 0, distance = 0;
        if (at + 3 <= size) {
            size_t limit = size - at < LONGEST ? size - at : LONGEST;
            uint32_t candidate = head[hash(text, at)];
            for (int tries = 16; candidate != NONE && at - candidate < WINDOW && tries > 0; tries--) {
                size_t length = 0;
                while (length < limit && text[candidate + length] == text[at + length]) length++;
                if (length > best) best = length, distance = at - candidate;
                candidate = previous[candidate];
            }
        }
        if (best >= 3) {
            put(&out, 1, 1);
            put(&out, distance, 12);
            put(&out, best - 3, 5);
        } else {
            best = 1;
            put(&out, text[at] << 1, 9);
        }
        for (size_t step = 0; step < best; step++, at++) {
            if (at + 3 <= size) {
                size_t bucket = hash(text, at);
                previous[at] = head[bucket];
                head[bucket] = at;
            }
        }
    }
    put(&out, 0, 7);
    free(head);
    free(previous);
    return out;
}

static uint8_t *unpack(const uint8_t *bytes, size_t size) {
    BitReader reader = {bytes, 0, 0, 0};
    uint8_t *text = malloc(size);
    for (size_t at = 0; at < size;) {
        if (take(&reader, 1) == 0) {
            text[at++] = take(&reader, 8);
            continue;
        }
        size_t distance = take(&reader, 12);
        uint32_t length = take(&reader, 5) + 3;
        for (uint32_t step = 0; step < length; step++, at++) text[at] = text[at - distance];
    }
    return text;
}

int main(int argc, char **argv) {
    if (argc < 2) return 1;
    size_t n = strtoul(argv[1], NULL, 10), size = 0, packed_size = 0;
    Rng rng = {11};
    uint8_t *text = malloc(100100);
    while (size < 100000) {
        Rng word = {rng_next(&rng) % 40};
        word.state *= rng_next(&rng) % 40;
        for (uint32_t left = 2 + rng_next(&word) % 7; left > 0; left--) text[size++] = 'a' + rng_next(&word) % 26;
        text[size++] = ' ';
    }
    uint32_t sum = 0;
    for (size_t round = 0; round < n; round++) {
        text[rng_next(&rng) % size] = '.';
        BitWriter packed = pack(text, size);
        packed_size += packed.length;
        uint8_t *again = unpack(packed.bytes, size);
        for (size_t at = 0; at < size; at++) sum = sum * 31 + again[at];
        free(again);
        free(packed.bytes);
    }
    printf("packed %zu sum %08" PRIx32 "\n", packed_size, sum);
    return 0;
}
