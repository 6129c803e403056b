/* A stand-in for ESP-IDF's start-up, heap and timers. It is as unkind as IDF is allowed to be. */
#include <errno.h>
#include <esp_random.h>
#include <esp_timer.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "linux.h"

void app_main(void);

int main(void) {
    app_main();
    return 0;
}

void misuse(const char *what) {
    while (*what) LINUX(WRITE, 2, what++, 1);
    _exit(126);
}

int *__errno(void) {
    static int number;
    return &number;
}

int newlib_errno(int number) {
    static const unsigned char numbers[] = {
        [36] = ENAMETOOLONG, [38] = ENOSYS, [39] = ENOTEMPTY, [40] = ELOOP, [89] = EDESTADDRREQ, [90] = EMSGSIZE,
        [92] = ENOPROTOOPT, [95] = EOPNOTSUPP, [97] = EAFNOSUPPORT, [98] = EADDRINUSE, [99] = EADDRNOTAVAIL,
        [101] = ENETUNREACH, [103] = ECONNABORTED, [104] = ECONNRESET, [105] = ENOBUFS, [106] = EISCONN,
        [107] = ENOTCONN, [110] = ETIMEDOUT, [111] = ECONNREFUSED, [113] = EHOSTUNREACH, [114] = EALREADY,
        [115] = EINPROGRESS,
    };
    if (number <= ERANGE) return number;
    return number < (int)sizeof numbers && numbers[number] ? numbers[number] : EIO;
}

/* Blocks are aligned to 4 bytes and never to 8, come dirty, and are spoiled when freed. Each has a class, whose
   number is the word before it. */
enum { HEAP_SIZE = 256 << 20, TAKEN = 0x7e000000 };
static _Alignas(8) char heap[HEAP_SIZE];
static size_t heap_used;
static void *free_blocks[32];

static size_t capacity(unsigned class) { return ((size_t)8 << class) - 4; }

static unsigned class_of(void *block) {
    unsigned header = ((unsigned *)block)[-1];
    if ((char *)block < heap || (char *)block > heap + heap_used || (header & ~31) != TAKEN) misuse("no such block\n");
    return header & 31;
}

static void spoil(char *block, size_t size) { memset(block, 0xa5, size < 64 ? size : 64); }

void *malloc(size_t size) {
    if (size == 0 || size > HEAP_SIZE) return NULL;
    unsigned class = 0;
    while (capacity(class) < size) class++;
    char *block = free_blocks[class];
    if (block) {
        free_blocks[class] = *(void **)block;
    } else {
        if (capacity(class) + 4 > HEAP_SIZE - heap_used) return NULL;
        block = heap + heap_used + 4;
        heap_used += capacity(class) + 4;
    }
    ((unsigned *)block)[-1] = TAKEN | class;
    spoil(block, size);
    return block;
}

void free(void *block) {
    unsigned class = class_of(block);
    spoil(block, capacity(class));
    ((unsigned *)block)[-1] = 0;
    *(void **)block = free_blocks[class];
    free_blocks[class] = block;
}

void *realloc(void *block, size_t size) {
    size_t old = capacity(class_of(block));
    void *moved = malloc(size);
    if (!moved) return NULL;
    memcpy(moved, block, old < size ? old : size);
    free(block);
    return moved;
}

unsigned long divide(unsigned long dividend, unsigned long divisor) {
    unsigned long quotient = 0;
    for (int bit = 31; bit >= 0; bit--)
        if (dividend >> bit >= divisor) dividend -= divisor << bit, quotient |= 1ul << bit;
    return quotient;
}

struct linux_time from_microseconds(unsigned long microseconds) {
    unsigned long seconds = divide(microseconds, 1000000);
    return (struct linux_time){seconds, (microseconds - seconds * 1000000) * 1000};
}

static struct timeval read_clock(int clock) {
    struct linux_time now;
    LINUX(CLOCK_GETTIME64, clock, &now);
    return (struct timeval){now.seconds, divide(now.nanoseconds, 1000)};
}

int gettimeofday(struct timeval *now, void *zone) {
    *now = read_clock(0);
    return 0;
}

/* It counts from the first reading, and so that seconds can be added up one by one. */
int64_t esp_timer_get_time(void) {
    static time_t counted;
    static volatile int64_t microseconds;
    struct timeval now = read_clock(1);
    if (!counted) counted = now.tv_sec;
    for (; counted < now.tv_sec; counted++) microseconds += 1000000;
    return microseconds + now.tv_usec;
}

/* A delay of some ticks ends at a tick, which may come just after the call. */
int usleep(useconds_t microseconds) {
    struct linux_time time =
        from_microseconds(microseconds < TICK_MICROSECONDS ? microseconds : microseconds - TICK_MICROSECONDS + 1000);
    return LINUX(CLOCK_NANOSLEEP64, 1, 0, &time);
}

uint32_t esp_random(void) {
    uint32_t bits;
    LINUX(GETRANDOM, &bits, sizeof bits);
    return bits;
}

/* What brings a network up. Here it is Linux's loopback. */
int nvs_flash_init(void) { return 0; }
int esp_netif_init(void) { return 0; }
int esp_event_loop_create_default(void) { return 0; }
int example_connect(void) { return 0; }
