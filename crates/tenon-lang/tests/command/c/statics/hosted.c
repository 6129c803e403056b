/* What needs the C library and its loader. */
#include <execinfo.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

extern char **environ;
extern __thread int in_library;
__thread int counter = 5;
static __thread _Alignas(64) char zeros[100];
static __thread const char *label = "label";

static void *in_thread(void *unused) {
    printf("%d %d %d %s %d\n", counter++, zeros[99]++, in_library++, label++, (int)((long)zeros % 64));
    return unused;
}

static void goodbye(void) { fputs("atexit\n", stdout); }
__attribute__((destructor)) static void farewell(void) { fputs("destructor\n", stdout); }
__attribute__((noinline)) static int depth(void) { void *frames[9]; return backtrace(frames, 9); }

void run(void) {
    pthread_t thread;
    in_thread(0), in_thread(0);
    pthread_create(&thread, 0, in_thread, 0), pthread_join(thread, 0);
    clearenv(), setenv("A", "b", 1), atexit(goodbye);
    fprintf(stdout, "%s %d\n", environ[0], depth() > 3);
}
