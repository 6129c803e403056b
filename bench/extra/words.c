// Measures the library's Map, strings, formatting and sorting: n rounds of writing a text and counting its words.
#include "random.h"

static const char *STEMS[8] = {"tenon", "mortise", "dowel", "plane", "chisel", "saw", "rabbet", "dado"};

typedef struct { const char *word; size_t length; uint32_t count; } Tally;
typedef struct { Tally *slots; size_t capacity, count; } Table;

static Tally *find(const Table *table, const char *word, size_t length) {
    uint64_t hash = 0xcbf29ce484222325u;
    for (size_t at = 0; at < length; at++) hash = (hash ^ (uint8_t)word[at]) * 0x100000001b3u;
    for (hash ^= hash >> 32;; hash++) {
        Tally *slot = &table->slots[hash & (table->capacity - 1)];
        if (!slot->word || (slot->length == length && memcmp(slot->word, word, length) == 0)) return slot;
    }
}

static void add(Table *table, const char *word, size_t length) {
    if (table->count * 4 >= table->capacity * 3) {
        Table larger = {calloc(2 * table->capacity, sizeof(Tally)), 2 * table->capacity, table->count};
        for (Tally *old = table->slots; old < table->slots + table->capacity; old++) {
            if (old->word) *find(&larger, old->word, old->length) = *old;
        }
        free(table->slots);
        *table = larger;
    }
    Tally *slot = find(table, word, length);
    if (!slot->word) *slot = (Tally){word, length, 0}, table->count++;
    slot->count++;
}

static int order(const void *first, const void *second) {
    const Tally *a = first, *b = second;
    if (a->count != b->count) return a->count > b->count ? -1 : 1;
    int sign = memcmp(a->word, b->word, a->length < b->length ? a->length : b->length);
    return sign != 0 ? sign : (int)a->length - (int)b->length;
}

int main(int argc, char **argv) {
    if (argc < 2) return 1;
    size_t n = strtoul(argv[1], NULL, 10);
    Rng rng = {17};
    uint32_t sum = 0;
    for (size_t round = 0; round < n; round++) {
        char *text = malloc(40000 * 13 + 1), *end = text;
        for (int word = 0; word < 40000; word++) {
            const char *stem = STEMS[rng_next(&rng) % 8];
            uint32_t number = rng_next(&rng) % 60;
            number *= rng_next(&rng) % 60;
            end += sprintf(end, "%s%" PRIu32 " ", stem, number);
        }
        Table table = {calloc(8, sizeof(Tally)), 8, 0};
        for (char *at = text; at < end; at++) {
            char *word = at;
            while (*at != ' ') at++;
            add(&table, word, at - word);
        }
        size_t count = 0;
        for (size_t at = 0; at < table.capacity; at++) {
            if (table.slots[at].word) table.slots[count++] = table.slots[at];
        }
        qsort(table.slots, count, sizeof(Tally), order);
        for (Tally *tally = table.slots; tally < table.slots + count; tally++) {
            sum = sum * 31 + tally->count + tally->word[tally->length - 1];
        }
        free(table.slots);
        free(text);
    }
    printf("words %08" PRIx32 "\n", sum);
    return 0;
}
