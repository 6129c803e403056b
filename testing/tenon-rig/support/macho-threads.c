/* libSystem's threads, for `macho-run.c`. Darwin's records are no larger than the room that Tenon gives them. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { COMPARE_AND_WAIT_NO_ERRNO = 0x1000001 };

static int futex(uint32_t operation, uint32_t *word, int request, uint32_t value, struct timespec *time) {
    if (operation != COMPARE_AND_WAIT_NO_ERRNO) abort();
    int before = errno, result = syscall(SYS_futex, word, request, value, time);
    errno = before;
    return result;
}
static int darwin___ulock_wait(uint32_t operation, uint32_t *word, uint64_t expected, uint32_t microseconds) {
    struct timespec time = {microseconds / 1000000, microseconds % 1000000 * 1000};
    return futex(operation, word, FUTEX_WAIT_PRIVATE, expected, microseconds ? &time : 0);
}
static int darwin___ulock_wake(uint32_t operation, uint32_t *word) {
    return futex(operation, word, FUTEX_WAKE_PRIVATE, 1, 0);
}
/* Darwin takes only whole pages, and less of them than glibc. */
static int darwin_pthread_attr_setstacksize(pthread_attr_t *attributes, size_t size) {
    if (size == 0 || size % 4096) return EINVAL;
    return pthread_attr_setstacksize(attributes, size < (size_t)PTHREAD_STACK_MIN ? (size_t)PTHREAD_STACK_MIN : size);
}
static int darwin_pthread_key_create(unsigned long *key, void (*destructor)(void *)) {
    return *key = 0, pthread_key_create((pthread_key_t *)key, destructor);
}
static long darwin_sysconf(int name) { return name == 58 ? sysconf(_SC_NPROCESSORS_ONLN) : -1; }

#define THREAD_IMPORTS \
    SAME(pthread_create), SAME(pthread_detach), SAME(pthread_attr_init), SAME(pthread_attr_destroy), \
    SAME(pthread_setspecific), SAME(sched_yield), TRANSLATED(pthread_attr_setstacksize), \
    TRANSLATED(pthread_key_create), TRANSLATED(sysconf), TRANSLATED(__ulock_wait), TRANSLATED(__ulock_wake)
