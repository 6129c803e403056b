// Prints how many bytes of stack `fail` uses before it ends its process.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { SIZE = 1 << 16, PAINT = 0xa5 };

unsigned char fail(size_t index);

static void call(void) { fail(5); }

int main(void) {
    unsigned char *stack = mmap(0, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    memset(stack, PAINT, SIZE);
    if (fork() == 0) {
        ucontext_t context;
        getcontext(&context);
        context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = SIZE};
        makecontext(&context, call, 0);
        setcontext(&context);
    }
    wait(0);
    int untouched = 0;
    while (stack[untouched] == PAINT) untouched++;
    printf("%d\n", SIZE - untouched);
}
