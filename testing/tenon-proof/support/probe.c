/* Plays the other side of each case's calls, knowing only the claimed places. */
#include "probe.h"
#include "report.h"

/* A _Bool has one bit, so one round could agree by chance. */
enum { ROUNDS = 8 };

Byte probe_machine[STACK(STACK_BYTES)] __attribute__((aligned(64)));
Byte probe_sent[MAX_VALUES][MAX_VALUE_BYTES], probe_received[MAX_VALUES][MAX_VALUE_BYTES];
void *probe_callee;
static Byte copies[MAX_VALUES][MAX_VALUE_BYTES] __attribute__((aligned(64)));
static const struct Case *current;

#define POINTER_AT(place) (*(Byte **)(probe_machine + (place)))

static unsigned widened_size(const struct Value *value) { return value->narrow ? 4 : value->size; }

static void invent_values(void) {
    Byte *sent = probe_sent[0];
    for (const struct Value *value = current->values; value->mask; value++, sent += MAX_VALUE_BYTES) {
        scramble(sent, value->size);
        for (unsigned at = 0; at < value->size; at++) sent[at] &= value->mask[at];
        for (unsigned at = value->size; value->narrow && at < 8; at++)
            sent[at] = value->narrow == SIGNED && sent[at - 1] & 0x80 ? 0xff : 0;
    }
}

/* Compares `count` bytes with the value's from `offset` on, leaving out padding. */
static void expect(const char *who, unsigned index, const Byte *found, unsigned offset, unsigned count) {
    const struct Value *value = &current->values[index];
    for (unsigned at = offset; at < offset + count; at++)
        if ((*found++ ^ probe_sent[index][at]) & (at < value->size ? value->mask[at] : 0xff))
            return complain(who, index == current->argument_count ? " the result, value" : " argument", index);
}

/* How many bytes of the part's register must be ones, where the value does not fill them. */
static unsigned box_size(const struct Part *part) {
#if defined(__riscv_flen)
    if (part->place >= FLOAT(0) && part->place < X87(0)) return __riscv_flen / 8;
#endif
    return 0;
}

static void send(unsigned index) {
    for (const struct Part *part = current->values[index].parts; part->expected; part++) {
        copy(probe_machine + part->place, probe_sent[index] + part->offset, part->sent);
        for (unsigned at = part->sent; at < box_size(part); at++) probe_machine[part->place + at] = 0xff;
    }
}

static void receive(const char *who, unsigned index) {
    const struct Value *value = &current->values[index];
    if (value->by_reference) return expect(who, index, POINTER_AT(value->parts[0].place), 0, value->size);
    for (const struct Part *part = value->parts; part->expected; part++) {
        expect(who, index, probe_machine + part->place, part->offset, part->expected);
        for (unsigned at = part->expected; at < box_size(part); at++)
            if (probe_machine[part->place + at] != 0xff) complain(who, " a float without ones above it, value", index);
    }
}

static void expect_received(const char *who, unsigned index) {
    expect(who, index, probe_received[index], 0, widened_size(&current->values[index]));
}

static void scramble_machine(void) {
    scramble(probe_machine, X87_BYTES);
    probe_machine[X87_BYTES] = current->x87_result_bytes;
    probe_machine[MMX_ARGUMENTS] = current->uses_mmx[0], probe_machine[MMX_RESULT] = current->uses_mmx[1];
    *(unsigned *)(probe_machine + POPPED) = current->callee_pops;
}

/* probe_call asks for the stack arguments once it has made room. Noise follows them. */
CALLED_FROM_STUB void probe_fill_stack(void) {
    copy(POINTER_AT(STACK_POINTER), probe_machine + STACK(0), current->stack_size);
    scramble(POINTER_AT(STACK_POINTER) + current->stack_size, 64);
}

static void call_the_callee(void) {
    unsigned count = current->argument_count;
    const struct Value *result = &current->values[count];
    scramble_machine();
    scramble(probe_machine + STACK(0), current->stack_size);
    for (unsigned index = 0; index <= count && current->values[index].mask; index++) {
        const struct Value *value = &current->values[index];
        if (value->by_reference) POINTER_AT(value->parts[0].place) = copies[index];
        if (index == count) scramble(copies[index], value->size);
        else if (value->by_reference) copy(copies[index], probe_sent[index], value->size);
        else send(index);
    }
    if (current->vector_count >= 0) probe_machine[GENERAL(0)] = current->vector_count;
    POINTER_AT(FUNCTION) = current->callee;
    current->call_stub();

    unsigned popped = *(unsigned *)(probe_machine + POPPED);
    if (popped != current->callee_pops) complain("the callee", " pops", popped);
    for (unsigned index = 0; index < count; index++) expect_received("the callee reads elsewhere:", index);
    if (!result->mask) return;
    if (!result->by_reference) return receive("the callee writes elsewhere:", count);
    expect("the callee writes elsewhere:", count, copies[count], 0, result->size);
    if (current->returned_pointer >= 0 && POINTER_AT(current->returned_pointer) != copies[count])
        complain("the callee does not hand back", " the address of the result, value", count);
}

/* probe_entry calls this with the caller's registers saved, and loads the result registers afterwards. */
CALLED_FROM_STUB void probe_answer(void) {
    unsigned count = current->argument_count;
    const struct Value *result = &current->values[count];
    Byte *stack = POINTER_AT(STACK_POINTER);
    copy(probe_machine + STACK(0), stack, current->stack_size);
    if ((__UINTPTR_TYPE__)stack & (current->stack_align - 1))
        complain("the caller", " does not align the stack to", current->stack_align);
    if (current->vector_count >= 0 && probe_machine[GENERAL(0)] != current->vector_count)
        complain("the caller", " sets al to", probe_machine[GENERAL(0)]);
    for (unsigned index = 0; index < count; index++) receive("the caller writes elsewhere:", index);

    Byte *destination = result->by_reference ? POINTER_AT(result->parts[0].place) : 0;
    scramble_machine();
    if (!result->by_reference) return send(count);
    copy(destination, probe_sent[count], result->size);
    if (current->returned_pointer >= 0) POINTER_AT(current->returned_pointer) = destination;
}

#if defined(__wasm__)
void probe_give_buffer(wasm_i32 *parameter) {
    if (parameter) *parameter = (wasm_i32)(probe_machine + STACK(0));
}

void probe_take_buffer(wasm_i32 *parameter) {
    POINTER_AT(STACK_POINTER) = parameter ? (Byte *)*parameter : 0;
    probe_answer();
}
#endif

static void be_the_callee(void) {
    probe_callee = current->entry_stub;
    current->caller();
    if (current->values[current->argument_count].mask)
        expect_received("the caller reads elsewhere:", current->argument_count);
}

static void check_fact(const struct Fact *fact) {
    unsigned found = fact->found, width = 0;
    if (fact->image)
        for (unsigned bit = 8 * fact->found; bit--;)
            if (((const Byte *)fact->image)[bit >> 3] >> (bit & 7) & 1) found = bit, width++;
    if (found != fact->claimed || width != fact->claimed_width) complain(fact->text, " is really", found);
}

int main(void) {
    for (const struct Case *const *next = probe_cases; (current = *next); next++) {
        failed = 0;
        for (const struct Fact *fact = current->facts; fact->text; fact++) check_fact(fact);
        for (int round = 0; round < ROUNDS && !failed; round++) {
            invent_values();
            call_the_callee();
            invent_values();
            be_the_callee();
        }
        print(";");
    }
    return 0;
}
