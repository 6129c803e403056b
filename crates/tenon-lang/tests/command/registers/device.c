/* Logs each access to the chip's page, and the word that each write leaves. An access faults, the handler opens the
   page for one instruction, and a trap closes it again. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE ((char *)0x20000000)
enum { SIZE = 4096, TRAP_FLAG = 0x100, WRITE_FAULT = 2 };
static struct { int is_write, offset; unsigned word; } entries[256];
static volatile int count;

static void on_fault(int signal, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    entries[count].is_write = registers[REG_ERR] & WRITE_FAULT;
    entries[count].offset = (char *)info->si_addr - PAGE;
    registers[REG_EFL] |= TRAP_FLAG;
    mprotect(PAGE, SIZE, PROT_READ | PROT_WRITE);
}

static void on_step(int signal, siginfo_t *info, void *context) {
    memcpy(&entries[count].word, PAGE + entries[count].offset, 4);
    count++;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
    mprotect(PAGE, SIZE, PROT_NONE);
}

void start_log(int filling) {
    mmap(PAGE, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    memset(PAGE, filling, SIZE);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, 0);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, 0);
    mprotect(PAGE, SIZE, PROT_NONE);
}

void show_log(int title) {
    printf("%d:", title);
    for (int index = 0; index < count; index++)
        printf(entries[index].is_write ? " w%x=%x" : " r%x", entries[index].offset, entries[index].word);
    puts("");
    count = 0;
}
