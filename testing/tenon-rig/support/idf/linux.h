/* Linux's system calls under qemu-user, which stand in for the chip's hardware. */
#pragma once

#if defined(__riscv)
#define NUMBER(riscv32, xtensa) riscv32
#else
#define NUMBER(riscv32, xtensa) xtensa
#endif

enum {
    READ = NUMBER(63, 12), WRITE = NUMBER(64, 13), OPENAT = NUMBER(56, 288), CLOSE = NUMBER(57, 9),
    UNLINKAT = NUMBER(35, 291), MKDIRAT = NUMBER(34, 289), RENAMEAT2 = NUMBER(276, 336), STATX = NUMBER(291, 351),
    GETDENTS64 = NUMBER(61, 60), GETRANDOM = NUMBER(278, 338), FCNTL64 = NUMBER(25, 61),
    PREADV = NUMBER(69, 317), PWRITEV = NUMBER(70, 318), LLSEEK = NUMBER(62, 17), FTRUNCATE64 = NUMBER(46, 29),
    FSYNC = NUMBER(82, 26),
    MMAP2 = NUMBER(222, 80), PIPE2 = NUMBER(59, 311), CLONE = NUMBER(220, 116), EXIT = NUMBER(93, 118),
    MPROTECT = NUMBER(226, 82), EXIT_GROUP = NUMBER(94, 119),
    CLOCK_GETTIME64 = 403, CLOCK_NANOSLEEP64 = 407, PPOLL64 = 414,
    SOCKET = NUMBER(198, 96), BIND = NUMBER(200, 100), LISTEN = NUMBER(201, 102), ACCEPT = NUMBER(202, 103),
    CONNECT = NUMBER(203, 101), GETSOCKNAME = NUMBER(204, 104), GETPEERNAME = NUMBER(205, 105),
    SENDTO = NUMBER(206, 110), RECVFROM = NUMBER(207, 111), SETSOCKOPT = NUMBER(208, 97),
    GETSOCKOPT = NUMBER(209, 98), SHUTDOWN = NUMBER(210, 99),
};

/* The current directory, for the calls that take one. */
enum { HERE = -100 };

/* A failure gives Linux's number for it, negated. */
static inline __attribute__((always_inline)) long raw_call(long number, long a, long b, long c, long d, long e, long f) {
#if defined(__riscv)
    register long call __asm__("a7") = number, result __asm__("a0") = a, second __asm__("a1") = b,
        third __asm__("a2") = c, fourth __asm__("a3") = d, fifth __asm__("a4") = e, sixth __asm__("a5") = f;
    __asm__ volatile("ecall" : "+r"(result) : "r"(call), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth) : "memory");
#else
    register long result __asm__("a2") = number, first __asm__("a6") = a, second __asm__("a3") = b,
        third __asm__("a4") = c, fourth __asm__("a5") = d, fifth __asm__("a8") = e, sixth __asm__("a9") = f;
    __asm__ volatile("syscall" : "+r"(result) : "r"(first), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth) : "memory");
#endif
    return result;
}

enum { TICK_MICROSECONDS = 10000 };
struct linux_time { long long seconds, nanoseconds; };

/* Makes a call with up to six arguments. A failure gives -1, and sets errno to newlib's number for it. */
#define LINUX(number, ...) LINUX_(number, __VA_ARGS__, 0, 0, 0, 0, 0)
#define LINUX_(number, a, b, c, d, e, f, ...) \
    linux_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
long linux_call(long number, long a, long b, long c, long d, long e, long f);
int newlib_errno(int linux_errno);

/* Linux's descriptor for one of IDF's. */
int linux_file(int file);

/* Ends the run, for a call that ESP-IDF would not have survived. */
_Noreturn void misuse(const char *what);

/* Debian has no libgcc for windowed code, so `/` and `%` cannot be used. */
unsigned long divide(unsigned long dividend, unsigned long divisor);
struct linux_time from_microseconds(unsigned long microseconds);
