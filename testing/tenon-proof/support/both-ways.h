/* What the generated cases, the driver and the guard share. */

/* Offsets into guard_machine, an image of the registers. STACK is beyond it: such a place is on the real stack. */
#define GENERAL(number) (8 * (number))
#if defined(__arm__)
#define FLOAT(number) (256 + 4 * (number))
#else
#define FLOAT(number) (256 + 16 * (number))
#endif
#define REGISTER_BYTES 768
#define STACK_POINTER 768
#define RETURN_ADDRESS 776
#define FUNCTION 784
#define STACK(offset) (1024 + (offset))

#ifndef __ASSEMBLER__
enum { MAX_VALUES = 17, MAX_VALUE_BYTES = 192, MAX_LEAVES = MAX_VALUES * MAX_VALUE_BYTES };
enum Kind { END, UNSIGNED, SIGNED, BOOLEAN, ENUMERATION };

/* One scalar inside an argument or the result, where the C compiler puts it. An enum has two values. */
struct Leaf { enum Kind kind; unsigned value, offset, size; long long least, greatest; };

/* Bytes of a register or of the stack that mean something. If `extended` is not zero, a sender must fill that many. */
struct Range { unsigned short place, size, extended, is_signed; };

/* All else in a call is noise. Each list ends with a size of zero. The callee owns `stack_bytes` of the stack. */
struct Plan { const struct Range *arguments, *results, *preserved; unsigned stack_bytes, stack_align; };

struct Case {
    const struct Leaf *leaves;
    const struct Plan *plan;
    unsigned argument_count;
    /* The last three are null for a variadic function, which only C can define. */
    void *c_callee;
    void (*tenon_calls_directly)(void);
    void (*tenon_calls_pointer)(void *);
    void (*c_calls)(void *pointer_or_null);
    void *tenon_export;
    void *(*tenon_pointer)(void);
};

extern const struct Case *const cases[];
/* The plan of a `void (void *)` in the target's own convention. */
extern const struct Plan outer_plan;
extern unsigned char sent[MAX_VALUES][MAX_VALUE_BYTES] __attribute__((aligned(64)));
extern unsigned char received[MAX_VALUES][MAX_VALUE_BYTES] __attribute__((aligned(64)));
/* A callee may overwrite its parameters, and does with this. */
void scribble(void *bytes, unsigned count);
#endif
