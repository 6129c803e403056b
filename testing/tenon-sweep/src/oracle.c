/* Runs GCC's version of a subject on random arguments, and then Tenon's. A call that C gives no meaning to traps, as
 * does one that touches a device or never ends, and is left out. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

typedef unsigned long long word;
extern const struct { word (*by_gcc)(word *), (*by_tenon)(word *); } sweep_subjects[];

static sigjmp_buf escape;
static void on_signal(int number) { siglongjmp(escape, number); }

static word random_word(void) {
    static word state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    word bits = state ^ state >> 29, edge = 1ull << (state >> 58);
    word choices[] = { bits, bits >> (state >> 58), -(bits >> (state >> 58)), state >> 59, state >> 61, edge, edge - 1, state >> 56 };
    return choices[state >> 40 & 7];
}

/* Gives the signal that stopped the call, or 0. */
static int attempt(word (*function)(word *), word *arguments, word *result) {
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 200000 }, 0);
    int number = sigsetjmp(escape, 1);
    if (!number) *result = function(arguments);
    return number;
}

int main(int count, char **words) {
    int signals[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGVTALRM };
    for (int index = 0; index < 6; index++) sigaction(signals[index], &(struct sigaction){ .sa_handler = on_signal }, 0);
    for (int subject = 0; count == 2 && sweep_subjects[subject].by_gcc; subject++) {
        int calls = 0;
        for (int round = 0; round < atoi(words[1]); round++) {
            word arguments[32], expected, found = 0;
            for (int index = 0; index < 32; index++) arguments[index] = random_word();
            int stop = attempt(sweep_subjects[subject].by_gcc, arguments, &expected);
            if (stop == SIGVTALRM) break;
            if (stop) continue;
            calls++;
            if (attempt(sweep_subjects[subject].by_tenon, arguments, &found) || found != expected) {
                printf("%d differs on %#llx, %#llx, %#llx: %#llx in C, %#llx in Tenon\n", subject, arguments[0], arguments[1], arguments[2], expected, found);
                break;
            }
        }
        printf("%d %d\n", subject, calls);
        fflush(stdout);
    }
}
