/* What the generated cases, the driver and the assembly stubs share. */

/* Offsets into probe_machine, an image of the registers and of the stack at a call. */
#define GENERAL(number) (8 * (number))
#if defined(__arm__)
#define FLOAT(number) (256 + 4 * (number))
#else
#define FLOAT(number) (256 + 16 * (number))
#endif
#define MMX(number) GENERAL(16 + number)
#define PARAMETER(number) (32 + 16 * (number))
#define X87(number) (768 + 16 * (number))
#define X87_BYTES 800
#define MMX_ARGUMENTS 801
#define MMX_RESULT 802
#define POPPED 804
#define STACK_POINTER 808
#define FUNCTION 816
#define STACK(offset) (1024 + (offset))
#define STACK_BYTES 4096

#ifndef __ASSEMBLER__
/* On x86-64 one pair of stubs serves both conventions: these attributes keep what either one preserves. */
#if defined(__x86_64__)
#define CALLED_FROM_C __attribute__((sysv_abi))
#define CALLED_FROM_STUB __attribute__((ms_abi))
#else
#define CALLED_FROM_C
#define CALLED_FROM_STUB
#endif

enum { MAX_VALUES = 17, MAX_VALUE_BYTES = 192 };

/* One number from the compiler beside ours; or, with an image, the first bit and width of the one field set in it. */
struct Fact { const char *text; unsigned found, claimed; const void *image; unsigned claimed_width; };
#define FACT(expression, claimed) { #expression, expression, claimed }
/* For a wide vector, GCC's _Alignof gives less than the alignment that it has in a struct. */
#define ALIGNMENT(type) __builtin_offsetof(struct { char first; type second; }, second)
#define BITS(image, first, width) { "the first bit or width of " #image, sizeof image, first, &image, width }

/* We write `sent` bytes at this place, and expect C to write `expected` bytes there. */
struct Part { unsigned short place, offset, sent, expected; };

/* An argument or the result. A null mask ends a list of them, and a part with nothing expected ends its parts. */
struct Value {
    const char *mask;
    unsigned size;
    enum { WIDE, UNSIGNED, SIGNED } narrow;
    int by_reference;
    struct Part parts[9];
};

/* The last two are -1 where the convention has no such thing. */
struct Case {
    CALLED_FROM_C void (*call_stub)(void);
    void *entry_stub;
    void *callee;
    CALLED_FROM_C void (*caller)(void);
    const struct Fact *facts;
    const struct Value *values;
    unsigned argument_count, stack_size, stack_align, callee_pops, x87_result_bytes, uses_mmx[2];
    int vector_count, returned_pointer;
};

extern const struct Case *const probe_cases[];
extern unsigned char probe_sent[MAX_VALUES][MAX_VALUE_BYTES] __attribute__((aligned(64)));
extern unsigned char probe_received[MAX_VALUES][MAX_VALUE_BYTES] __attribute__((aligned(64)));
extern void *probe_callee;

#if defined(__wasm__)
typedef int wasm_i32;
typedef long long wasm_i64;
typedef float wasm_f32;
typedef double wasm_f64;
typedef int wasm_v128 __attribute__((vector_size(16), aligned(8)));
#define _Float128 __float128
#define AT(type, place) (*(type *)(probe_machine + place))
extern unsigned char probe_machine[];
/* Each is given the parameter for the address of the unnamed arguments, if there is one. */
void probe_give_buffer(wasm_i32 *parameter), probe_take_buffer(wasm_i32 *parameter);
#else
CALLED_FROM_C void probe_call(void);
void probe_entry(void);
#endif
#endif
