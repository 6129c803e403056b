// Runs Tenon's `echo` between two small pipes, and interrupts it with a signal before each piece that moves.
#define _GNU_SOURCE
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

void echo(void);

enum { SIZE = 200000, PIECE = 1500 };
static char sent[SIZE], received[SIZE];
static int input[2], output[2];
static pthread_t victim;

static void ignore(int number) {}

static void interrupt(void) {
    usleep(200);
    pthread_kill(victim, SIGUSR1);
    usleep(200);
}

static void *pester(void *unused) {
    for (int at = 0; at < SIZE; at += write(input[1], sent + at, SIZE - at < PIECE ? SIZE - at : PIECE)) interrupt();
    close(input[1]);
    for (int at = 0, count; at < SIZE; at += count) {
        interrupt();
        count = read(output[0], received + at, SIZE - at < PIECE ? SIZE - at : PIECE);
        assert(count > 0);
    }
    return 0;
}

int main(void) {
    for (int at = 0; at < SIZE; at++) sent[at] = 'a' + at % 23;
    // Without SA_RESTART, a call that has moved nothing fails with EINTR, and one that has moved some is short.
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, 0);
    victim = pthread_self();
    for (int flags = 0; flags <= O_NONBLOCK; flags += O_NONBLOCK) {
        assert(pipe(input) == 0 && pipe(output) == 0 && fcntl(output[1], F_SETPIPE_SZ, 4096) > 0);
        dup2(input[0], 0);
        dup2(output[1], 1);
        close(output[1]);
        fcntl(0, F_SETFL, flags);
        fcntl(1, F_SETFL, flags);
        memset(received, 0, SIZE);
        pthread_t other;
        pthread_create(&other, 0, pester, 0);
        echo();
        dup2(2, 1);
        pthread_join(other, 0);
        assert(memcmp(sent, received, SIZE) == 0);
    }
}
