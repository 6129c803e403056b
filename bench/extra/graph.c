// Measures a binary heap, adjacency lists and union-find: n shortest-path trees and n sets of components.
#include "random.h"

enum { NODES = 20000 };
#define FAR (1ull << 60)

typedef struct { uint32_t to, weight; } Edge;
typedef struct { Edge *edges; size_t count; } List;
typedef struct { uint64_t distance; uint32_t node; } Entry;
typedef struct { Entry *items; size_t count; } Heap;

static void push(Heap *heap, Entry entry) {
    size_t at = heap->count++;
    heap->items[at] = entry;
    while (at > 0) {
        size_t parent = (at - 1) / 2;
        if (heap->items[parent].distance <= heap->items[at].distance) break;
        Entry held = heap->items[parent];
        heap->items[parent] = heap->items[at];
        heap->items[at] = held;
        at = parent;
    }
}

static Entry pop(Heap *heap) {
    Entry last = heap->items[--heap->count];
    if (heap->count == 0) return last;
    Entry top = heap->items[0];
    size_t at = 0;
    for (;;) {
        size_t child = 2 * at + 1;
        if (child >= heap->count) break;
        if (child + 1 < heap->count && heap->items[child + 1].distance < heap->items[child].distance) child++;
        if (last.distance <= heap->items[child].distance) break;
        heap->items[at] = heap->items[child];
        at = child;
    }
    heap->items[at] = last;
    return top;
}

static uint64_t shortest(const List *lists, size_t count, uint32_t source) {
    uint64_t *distances = malloc(count * sizeof *distances), total = 0;
    for (size_t node = 0; node < count; node++) distances[node] = FAR;
    Heap heap = {malloc(8 * count * sizeof(Entry)), 0};
    distances[source] = 0;
    push(&heap, (Entry){0, source});
    while (heap.count > 0) {
        Entry entry = pop(&heap);
        if (entry.distance > distances[entry.node]) continue;
        List list = lists[entry.node];
        for (size_t at = 0; at < list.count; at++) {
            Edge edge = list.edges[at];
            uint64_t distance = entry.distance + edge.weight;
            if (distance < distances[edge.to]) {
                distances[edge.to] = distance;
                push(&heap, (Entry){distance, edge.to});
            }
        }
    }
    for (size_t node = 0; node < count; node++) {
        if (distances[node] != FAR) total += distances[node];
    }
    free(heap.items);
    free(distances);
    return total;
}

static uint32_t find(uint32_t *parents, uint32_t node) {
    while (parents[node] != node) {
        parents[node] = parents[parents[node]];
        node = parents[node];
    }
    return node;
}

static size_t components(const List *lists, size_t nodes, uint32_t heaviest) {
    uint32_t *parents = malloc(nodes * sizeof *parents);
    for (size_t node = 0; node < nodes; node++) parents[node] = node;
    size_t count = nodes;
    for (size_t node = 0; node < nodes; node++) {
        for (size_t at = 0; at < lists[node].count; at++) {
            Edge edge = lists[node].edges[at];
            if (edge.weight > heaviest) continue;
            uint32_t a = find(parents, node), b = find(parents, edge.to);
            if (a != b) parents[a] = b, count--;
        }
    }
    free(parents);
    return count;
}

int main(int argc, char **argv) {
    if (argc < 2) return 1;
    size_t n = strtoul(argv[1], NULL, 10), parts = 0;
    Rng rng = {12};
    List *lists = malloc(NODES * sizeof *lists);
    for (size_t node = 0; node < NODES; node++) {
        size_t count = 2 + rng_next(&rng) % 6;
        lists[node] = (List){malloc(count * sizeof(Edge)), count};
        for (size_t at = 0; at < count; at++) {
            uint32_t to = rng_next(&rng) % NODES;
            lists[node].edges[at] = (Edge){to, 1 + rng_next(&rng) % 1000};
        }
    }
    uint64_t total = 0;
    for (size_t round = 0; round < n; round++) {
        total += shortest(lists, NODES, rng_next(&rng) % NODES);
        parts += components(lists, NODES, rng_next(&rng) % 500);
    }
    printf("distance %" PRIu64 " components %zu\n", total, parts);
    return 0;
}
