/* All that a bare Tenon program needs from its board. These boards are QEMU's `virt` (RV32), `sim` (Xtensa) and
   any with a Cortex-M, and they print and halt through the emulator. */
#include <stddef.h>
#include <stdint.h>

int tenon_main(void);

/* From board.ld. */
extern char _bss_start[], _bss_end[], _heap_start[], _heap_end[], _stack_top[];

#if defined(__riscv) || defined(__arm__)

#if defined(__riscv)

__asm__(".text\n.global _start\n_start:\n la sp, _stack_top\n li s0, 0\n call start_board");

/* QEMU knows the request by the two instructions around the breakpoint. */
static long semihost(long request, const void *arguments) {
    register long result __asm__("a0") = request;
    register const void *block __asm__("a1") = arguments;
    __asm__ volatile(".balign 16\n.option push\n.option norvc\n slli x0, x0, 0x1f\n ebreak\n srai x0, x0, 7\n.option pop"
                     : "+r"(result) : "r"(block) : "memory");
    return result;
}

/* The low word of the machine's timer. */
enum { NANOSECONDS_A_TICK = 100 };
static uint32_t ticks(void) { return *(volatile uint32_t *)0x0200bff8; }

#else

/* The CPU starts with the stack pointer and at the address that these give. */
void _start(void);
__attribute__((section(".vectors"))) void *const vectors[] = {_stack_top, _start};
__asm__(".text\n.global _start\n.thumb_func\n_start:\n bl start_board");

static long semihost(long request, const void *arguments) {
    register long result __asm__("r0") = request;
    register const void *block __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xab" : "+r"(result) : "r"(block) : "memory");
    return result;
}

/* The emulator's clock. */
enum { NANOSECONDS_A_TICK = 1024 };
static uint32_t ticks(void) {
    enum { ELAPSED = 0x30 };
    uint64_t nanoseconds = 0;
    semihost(ELAPSED, &nanoseconds);
    return nanoseconds >> 10;
}

#endif

void tenon_write(int stream, const char *bytes, size_t count) {
    enum { OPEN = 1, WRITE = 5 };
    static long handles[3];
    if (!handles[stream]) handles[stream] = semihost(OPEN, (long[]){(long)":tt", 4 * stream, 3});
    semihost(WRITE, (long[]){handles[stream], (long)bytes, count});
}

_Noreturn void tenon_halt(int status) {
    enum { EXIT = 0x20, BY_THE_PROGRAM = 0x20026 };
    for (;;) semihost(EXIT, (long[]){BY_THE_PROGRAM, status});
}

#else

/* Clearing PS leaves the state of an exception, which the CPU starts in. */
__asm__(".text\n.literal_position\n.align 4\n.global _start\n_start:\n"
        " movi a15, 0\n wsr a15, ps\n rsync\n movi a1, _stack_top\n call0 start_board");

static void simcall(long request, long a, long b, long c) {
    register long a2 __asm__("a2") = request, a3 __asm__("a3") = a, a4 __asm__("a4") = b, a5 __asm__("a5") = c;
    __asm__ volatile("simcall" : "+r"(a2), "+r"(a3) : "r"(a4), "r"(a5) : "memory");
}

void tenon_write(int stream, const char *bytes, size_t count) { simcall(4, stream, (long)bytes, count); }

_Noreturn void tenon_halt(int status) {
    for (;;) simcall(1, status, 0, 0);
}

/* The CPU's cycles. */
enum { NANOSECONDS_A_TICK = 25 };
static uint32_t ticks(void) {
    uint32_t count;
    __asm__ volatile("rsr %0, ccount" : "=r"(count));
    return count;
}

#endif

/* Right for as long as it is called before the counter comes round again. */
uint64_t tenon_nanoseconds(void) {
    static uint32_t counted;
    static uint64_t total;
    uint32_t more = ticks() - counted;
    counted += more;
    /* In halves, since a 64-bit product would need libgcc. */
    return total += ((uint64_t)((more >> 16) * NANOSECONDS_A_TICK) << 16) + (more & 0xffff) * NANOSECONDS_A_TICK;
}

void *tenon_heap(size_t *size) {
    *size = _heap_end - _heap_start;
    return _heap_start;
}

void start_board(void) {
#if defined(HAS_FPU)
    /* wsr a2, cpenable, which Debian's assembler does not know. The FPU is coprocessor 0. */
    __asm__ volatile("movi a2, 1\n.byte 0x20, 0xe0, 0x13\n rsync" : : : "a2");
    /* wsr a2, atomctl. These chips also have the atomic instruction `s32c1i`, which may fault until this allows it. */
    __asm__ volatile("movi a2, 0x15; .byte 0x20, 0x63, 0x13" ::: "a2");
#elif defined(__ARM_FP)
    /* CPACR: the FPU is coprocessors 10 and 11. */
    *(volatile uint32_t *)0xe000ed88 |= 0xf << 20;
    __asm__ volatile("dsb\n isb");
#endif
    for (volatile char *byte = _bss_start; byte < _bss_end; byte++) *byte = 0;
    tenon_halt(tenon_main());
}
