/* A stand-in for FreeRTOS's tasks, locks and semaphores, on one core. Each task is a thread of Linux, and runs only while
   it holds the one byte of a pipe. It gives that up in every system call. */
#include <errno.h>
#include <esp_chip_info.h>
#include <freertos/FreeRTOS.h>
#include <freertos/queue.h>
#include <freertos/task.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/lock.h>

#include "linux.h"

struct tskTaskControlBlock { TaskFunction_t function; void *argument; };

static struct tskTaskControlBlock first_task;
static TaskHandle_t current_task = &first_task;
static int turn[2] = {-1, -1};

static void give_turn(void) { raw_call(WRITE, turn[1], (long)"", 1, 0, 0, 0); }

static void take_turn(TaskHandle_t task) {
    char byte;
    while (raw_call(READ, turn[0], (long)&byte, 1, 0, 0, 0) != 1) {}
    current_task = task;
}

long linux_call(long number, long a, long b, long c, long d, long e, long f) {
    TaskHandle_t task = current_task;
    int has_tasks = turn[0] >= 0, own_errno = errno;
    if (has_tasks) give_turn();
    long outcome = raw_call(number, a, b, c, d, e, f);
    if (has_tasks) take_turn(task);
    errno = outcome < 0 ? newlib_errno(-outcome) : own_errno;
    return outcome < 0 ? -1 : outcome;
}

/* Every wait is a loop round this. */
static void let_others_run(void) { LINUX(CLOCK_NANOSLEEP64, 1, 0, &((struct linux_time){0, 100000})); }

static void begin_task(TaskHandle_t task) {
    take_turn(task);
    task->function(task->argument);
    misuse("a task returned\n");
}

static void start_thread(char *stack, TaskHandle_t task) {
    enum { AS_A_THREAD = 0x50f00 };
#if defined(__riscv)
    register long call __asm__("a7") = CLONE, result __asm__("a0") = AS_A_THREAD, top __asm__("a1") = (long)stack,
        function __asm__("a4") = (long)begin_task, argument __asm__("a5") = (long)task;
    __asm__ volatile("ecall; bnez a0, 1f; mv a0, a5; jalr a4; 1:"
#else
    register long result __asm__("a2") = CLONE, call __asm__("a6") = AS_A_THREAD, top __asm__("a3") = (long)stack,
        function __asm__("a8") = (long)begin_task, argument __asm__("a9") = (long)task;
    __asm__ volatile("syscall; bnez a2, 1f; mov a6, a9; .byte 0xd0, 0x08, 0x00; 1:" /* callx4 a8 */
#endif
                     : "+r"(result) : "r"(call), "r"(top), "r"(function), "r"(argument) : "memory");
    if (result < 0) misuse("Linux refused a thread\n");
}

/* The stack has just the size that was asked for, with a guard below it. */
BaseType_t xTaskCreatePinnedToCore(TaskFunction_t function, const char *name, uint32_t bytes, void *argument,
                                   UBaseType_t priority, TaskHandle_t *created, BaseType_t core) {
    enum { PAGE = 4096, READ_AND_WRITE = 3, PRIVATE_AND_ANONYMOUS = NUMBER(0x22, 0x802), MOST = 512 << 10 };
    if (bytes > MOST) return -1;
    if (turn[0] < 0) raw_call(PIPE2, (long)turn, 0, 0, 0, 0, 0);
    char *guard = (char *)raw_call(MMAP2, 0, PAGE + bytes, READ_AND_WRITE, PRIVATE_AND_ANONYMOUS, -1, 0);
    if (raw_call(MPROTECT, (long)guard, PAGE, 0, 0, 0, 0)) misuse("Linux refused a stack\n");
    TaskHandle_t task = malloc(sizeof *task);
    *task = (struct tskTaskControlBlock){function, argument};
    start_thread(guard + PAGE + (bytes & ~15), task);
    if (created) *created = task;
    return pdPASS;
}

void vTaskDelete(TaskHandle_t task) {
    if (task) misuse("a task deleted another\n");
    give_turn();
    raw_call(EXIT, 0, 0, 0, 0, 0, 0);
}

void vTaskDelay(TickType_t ticks) { usleep(ticks * TICK_MICROSECONDS + 100); }
TaskHandle_t xTaskGetCurrentTaskHandle(void) { return current_task; }
UBaseType_t uxTaskPriorityGet(TaskHandle_t task) { return 1; }
void esp_chip_info(esp_chip_info_t *info) { *info = (esp_chip_info_t){.cores = 1}; }

/* A lock is made when it is first taken. */
struct Mutex { TaskHandle_t holder; };

int _lock_try_acquire(_lock_t *lock) {
    if (!*lock) (*lock = malloc(sizeof **lock))->holder = NULL;
    if ((*lock)->holder) return -1;
    (*lock)->holder = current_task;
    return 0;
}

void _lock_acquire(_lock_t *lock) {
    for (; _lock_try_acquire(lock); let_others_run())
        if ((*lock)->holder == current_task) misuse("deadlock\n");
}

void _lock_release(_lock_t *lock) {
    if (!*lock || (*lock)->holder != current_task) misuse("the lock is not held\n");
    (*lock)->holder = NULL;
}

void _lock_close(_lock_t *lock) {
    if (*lock && (*lock)->holder) misuse("a lock was closed while it was held\n");
    if (*lock) free(*lock);
    *lock = NULL;
}

/* The only queues are binary semaphores. */
struct QueueDefinition { volatile bool is_open, is_given; };

QueueHandle_t xQueueGenericCreateStatic(UBaseType_t length, UBaseType_t size, uint8_t *items, StaticQueue_t *memory,
                                        uint8_t kind) {
    if (length != 1 || size != 0 || kind != queueQUEUE_TYPE_BINARY_SEMAPHORE) misuse("this is no binary semaphore\n");
    QueueHandle_t queue = (QueueHandle_t)memory;
    queue->is_open = true, queue->is_given = false;
    return queue;
}

BaseType_t xQueueSemaphoreTake(QueueHandle_t queue, TickType_t ticks) {
    int64_t start = esp_timer_get_time();
    for (; !queue->is_given; let_others_run())
        if (ticks < 100000 && esp_timer_get_time() - start >= (int32_t)(ticks * TICK_MICROSECONDS)) return 0;
    queue->is_given = false;
    return pdPASS;
}

BaseType_t xQueueGenericSend(QueueHandle_t queue, const void *item, TickType_t ticks, BaseType_t position) {
    if (!queue->is_open) misuse("the semaphore has been deleted\n");
    return queue->is_given = true;
}

void vQueueDelete(QueueHandle_t queue) { queue->is_open = false; }

#define COMPARE_EXCHANGE(size, type) \
    bool compare_exchange_##size(type *, type *, type) __asm__("__atomic_compare_exchange_" #size); \
    bool compare_exchange_##size(type *place, type *old, type new) { \
        if (*place != *old) return *old = *place, false; \
        return *place = new, true; \
    }
COMPARE_EXCHANGE(4, uint32_t)
COMPARE_EXCHANGE(8, uint64_t)
