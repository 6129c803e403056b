/* Stands between a caller and a callee of any signature. It leaves the stack as the caller made it, and lets
   guard_before and guard_after read and change every register through guard_machine. */
#include "both-ways.h"

#define JOIN(left, right) left##right
#define PREFIXED(prefix, name) JOIN(prefix, name)
#define NAME(name) PREFIXED(__USER_LABEL_PREFIX__, name)

  .text
  .globl NAME(guard)

#if defined(__x86_64__)

#define MACHINE(place) NAME(guard_machine) + place(%rip)
.macro load instruction, register, place
  \instruction MACHINE(\place), \register
.endm
.macro save instruction, register, place
  \instruction \register, MACHINE(\place)
.endm
.macro each_register operation
  \operation mov, %rax, 0
  \operation mov, %rcx, 8
  \operation mov, %rdx, 16
  \operation mov, %rbx, 24
  \operation mov, %rbp, 40
  \operation mov, %rsi, 48
  \operation mov, %rdi, 56
  .irp number, 8, 9, 10, 11, 12, 13, 14, 15
    \operation mov, %r\number, 8*\number
  .endr
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    \operation movaps, %xmm\number, 256+16*\number
  .endr
.endm
.macro consult function
  each_register save
  mov %rsp, MACHINE(STACK_POINTER)
  sub $32, %rsp
  and $-16, %rsp
  call \function
  mov MACHINE(STACK_POINTER), %rsp
  each_register load
.endm

NAME(guard):
  popq MACHINE(RETURN_ADDRESS)
  consult NAME(guard_before)
  call *MACHINE(FUNCTION)
  consult NAME(guard_after)
  jmp *MACHINE(RETURN_ADDRESS)

#elif defined(__aarch64__)

/* The guard keeps x16 and x17 for itself, as a linker's veneer would. */
.macro find_machine
#if defined(__APPLE__)
  adrp x16, _guard_machine@PAGE
  add x16, x16, _guard_machine@PAGEOFF
#else
  adrp x16, guard_machine
  add x16, x16, :lo12:guard_machine
#endif
.endm
.macro each_register operation
  find_machine
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
    \operation x\number, [x16, GENERAL(\number)]
    \operation q\number, [x16, FLOAT(\number)]
  .endr
  .irp number, 16, 17, 30, 31
    \operation q\number, [x16, FLOAT(\number)]
  .endr
.endm
.macro consult function
  each_register str
  mov x17, sp
  str x17, [x16, STACK_POINTER]
  bl \function
  each_register ldr
.endm

  .p2align 2
NAME(guard):
  find_machine
  str x30, [x16, RETURN_ADDRESS]
  consult NAME(guard_before)
  ldr x17, [x16, FUNCTION]
  blr x17
  consult NAME(guard_after)
  ldr x30, [x16, RETURN_ADDRESS]
  ret

#elif defined(__riscv)

/* The guard keeps t0 and t1 for itself, and leaves gp and tp alone: its own C needs them. */
.macro each_register operation
  la t0, guard_machine
  .irp number, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
    \operation x\number, GENERAL(\number)(t0)
  .endr
.endm
.macro consult function
  each_register sw
  sw sp, STACK_POINTER(t0)
  call \function
  each_register lw
.endm

guard:
  la t0, guard_machine
  sw ra, RETURN_ADDRESS(t0)
  consult guard_before
  lw t1, FUNCTION(t0)
  jalr t1
  consult guard_after
  lw ra, RETURN_ADDRESS(t0)
  ret

#elif defined(__arm__)

/* The guard keeps r12 for itself, as a linker's veneer would. It has only instructions that a Cortex-M0 has, which
   reach memory through a low register: r0, whose own value waits in r12. */
  .syntax unified
  .thumb
.macro put register, place
  mov r1, \register
  ldr r0, =guard_machine + \place
  str r1, [r0]
.endm
.macro get register, place
  ldr r0, =guard_machine + \place
  ldr r0, [r0]
  mov \register, r0
.endm
.macro floats operation
#if defined(__ARM_FP)
  ldr r0, =guard_machine + FLOAT(0)
  \operation r0, {s0-s31}
#endif
.endm
/* Leaves the word at `next` in r12. */
.macro consult function, next
  mov r12, r0
  .irp number, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
    put r\number, GENERAL(\number)
  .endr
  put r12, GENERAL(0)
  put sp, STACK_POINTER
  .ifc \function, guard_before
    put lr, RETURN_ADDRESS
  .endif
  floats vstmia
  bl \function
  floats vldmia
  get r12, \next
  .irp number, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0
    get r\number, GENERAL(\number)
  .endr
.endm

  .thumb_func
guard:
  consult guard_before, FUNCTION
  blx r12
  consult guard_after, RETURN_ADDRESS
  bx r12

#else

/* Xtensa. The guard keeps a8 and a9 for itself. With windows it has no `entry`, and so makes its calls from its
   caller's frame, where the callee's a2 is a10. */
#if defined(__XTENSA_WINDOWED_ABI__)
#define LINK a8
#define CALL callx8
.macro each_register operation
  movi a9, guard_machine
  .irp number, 10, 11, 12, 13, 14, 15
    \operation a\number, a9, GENERAL(\number - 8)
  .endr
.endm
#else
#define LINK a0
#define CALL callx0
.macro each_register operation
  movi a9, guard_machine
  .irp number, 2, 3, 4, 5, 6, 7, 10, 11, 12, 13, 14, 15
    \operation a\number, a9, GENERAL(\number)
  .endr
.endm
#endif
.macro consult function
  each_register s32i
  s32i a1, a9, STACK_POINTER
  movi a8, \function
  CALL a8
  each_register l32i
.endm

  .literal_position
  .align 4
guard:
  movi a9, guard_machine
  s32i LINK, a9, RETURN_ADDRESS
  consult guard_before
  l32i a8, a9, FUNCTION
  CALL a8
  consult guard_after
  /* A `call8` leaves the window's size in the top two bits, and the program lies in the lowest gigabyte. */
  l32i a8, a9, RETURN_ADDRESS
  slli a8, a8, 2
  srli a8, a8, 2
  jx a8

#endif

#if defined(__linux__)
  .section .note.GNU-stack, "", %progbits
#endif
