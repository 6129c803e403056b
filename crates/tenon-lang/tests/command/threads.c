// Calls `work` from four threads at once, then prints the sum of its results and the live heap blocks.
#include <pthread.h>
#include <stdio.h>

size_t work(size_t id);
size_t live(void);

static void *run(void *id) { return (void *)work((size_t)id); }

int main(void) {
    pthread_t threads[4];
    size_t total = 0;
    for (size_t id = 0; id < 4; id++) pthread_create(&threads[id], 0, run, (void *)id);
    for (size_t id = 0; id < 4; id++) {
        void *result;
        pthread_join(threads[id], &result);
        total += (size_t)result;
    }
    printf("%zu %zu\n", total, live());
}
