/* The two ends of a call, knowing nothing about types.

   probe_call   loads every argument register and the stack from probe_machine, calls its FUNCTION,
                and saves every result register.
   probe_entry  is called by C. It saves every argument register and the stack pointer, lets probe_answer
                look at them, and loads every result register. */
#include "probe.h"

#define JOIN(left, right) left##right
#define PREFIXED(prefix, name) JOIN(prefix, name)
#define NAME(name) PREFIXED(__USER_LABEL_PREFIX__, name)

  .text
  .globl NAME(probe_call), NAME(probe_entry)

#if defined(__x86_64__)

#define MACHINE(place) NAME(probe_machine) + place(%rip)
.macro each_register general, vector
  \general %rax, 0
  \general %rcx, 1
  \general %rdx, 2
  \general %rsi, 6
  \general %rdi, 7
  \general %r8, 8
  \general %r9, 9
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    \vector %xmm\number, \number
  .endr
.endm
.macro load_general register, number
  mov MACHINE(GENERAL(\number)), \register
.endm
.macro load_vector register, number
  movaps MACHINE(FLOAT(\number)), \register
.endm
.macro save_general register, number
  mov \register, MACHINE(GENERAL(\number))
.endm
.macro save_vector register, number
  movaps \register, MACHINE(FLOAT(\number))
.endm

NAME(probe_call):
  push %rbp
  mov %rsp, %rbp
  sub $(STACK_BYTES + 64), %rsp
  and $-64, %rsp
  mov %rsp, MACHINE(STACK_POINTER)
  sub $32, %rsp
  call NAME(probe_fill_stack)
  add $32, %rsp
  each_register load_general, load_vector
  call *MACHINE(FUNCTION)
  each_register save_general, save_vector
  fstpt MACHINE(X87(0))
  fstpt MACHINE(X87(1))
  fninit
  leave
  ret

NAME(probe_entry):
  each_register save_general, save_vector
  lea 8(%rsp), %rax
  mov %rax, MACHINE(STACK_POINTER)
  sub $40, %rsp
  call NAME(probe_answer)
  add $40, %rsp
  load_general %rax, 0
  load_general %rdx, 2
  .irp number, 0, 1, 2, 3
    load_vector %xmm\number, \number
  .endr
  cmpb $10, MACHINE(X87_BYTES)
  jb 2f
  je 1f
  fldt MACHINE(X87(1))
1:
  fldt MACHINE(X87(0))
2:
  ret

#elif defined(__i386__)

/* The MMX registers overlay the x87 stack, so they are used only where we claim that they are. */
#define MACHINE(place) NAME(probe_machine) + place
.macro load instruction, register, place
  \instruction MACHINE(\place), \register
.endm
.macro save instruction, register, place
  \instruction \register, MACHINE(\place)
.endm
.macro each_register operation, uses_mmx
  \operation mov, %eax, 0
  \operation mov, %ecx, 8
  \operation mov, %edx, 16
  .irp number, 0, 1, 2
    \operation movaps, %xmm\number, 256+16*\number
  .endr
  cmpb $0, MACHINE(\uses_mmx)
  je 9f
  .irp number, 0, 1, 2
    \operation movq, %mm\number, 128+8*\number
  .endr
9:
.endm
.macro x87_result single, double, extended
  cmpb $4, MACHINE(X87_BYTES)
  jb 3f
  je 2f
  cmpb $8, MACHINE(X87_BYTES)
  je 1f
  \extended MACHINE(X87(0))
  jmp 3f
1:
  \double MACHINE(X87(0))
  jmp 3f
2:
  \single MACHINE(X87(0))
3:
.endm

NAME(probe_call):
  push %ebp
  mov %esp, %ebp
  sub $(STACK_BYTES + 128), %esp
  and $-128, %esp
  mov %esp, MACHINE(STACK_POINTER)
  call NAME(probe_fill_stack)
  fninit
  each_register load, MMX_ARGUMENTS
  call *MACHINE(FUNCTION)
  each_register save, MMX_RESULT
  x87_result fstps, fstpl, fstpt
  fninit
  mov %esp, %eax
  sub MACHINE(STACK_POINTER), %eax
  mov %eax, MACHINE(POPPED)
  leave
  ret

NAME(probe_entry):
  each_register save, MMX_ARGUMENTS
  fninit
  lea 4(%esp), %eax
  mov %eax, MACHINE(STACK_POINTER)
  push %ebp
  mov %esp, %ebp
  and $-16, %esp
  call NAME(probe_answer)
  leave
  each_register load, MMX_RESULT
  x87_result flds, fldl, fldt
  pop %ecx
  add MACHINE(POPPED), %esp
  jmp *%ecx

#elif defined(__aarch64__)

.macro find_machine
#if defined(__APPLE__)
  adrp x9, _probe_machine@PAGE
  add x9, x9, _probe_machine@PAGEOFF
#else
  adrp x9, probe_machine
  add x9, x9, :lo12:probe_machine
#endif
.endm
.macro each_register operation
  find_machine
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    \operation x\number, [x9, GENERAL(\number)]
    \operation q\number, [x9, FLOAT(\number)]
  .endr
  \operation x8, [x9, GENERAL(8)]
.endm

  .p2align 2
NAME(probe_call):
  stp x29, x30, [sp, -16]!
  mov x29, sp
  sub sp, sp, 2 * STACK_BYTES
  find_machine
  mov x10, sp
  str x10, [x9, STACK_POINTER]
  bl NAME(probe_fill_stack)
  each_register ldr
  ldr x10, [x9, FUNCTION]
  blr x10
  each_register str
  mov sp, x29
  ldp x29, x30, [sp], 16
  ret

NAME(probe_entry):
  each_register str
  mov x10, sp
  str x10, [x9, STACK_POINTER]
  stp x29, x30, [sp, -16]!
  bl NAME(probe_answer)
  ldp x29, x30, [sp], 16
  each_register ldr
  ret

#elif defined(__riscv)

#if __riscv_xlen == 64
#define lw ld
#define sw sd
#endif
/* The float registers, if there are any, are as wide as the others. */
.macro each_register operation
  la t0, probe_machine
  .irp number, 10, 11, 12, 13, 14, 15, 16, 17
    \operation x\number, GENERAL(\number)(t0)
#if defined(__riscv_flen)
    f\operation f\number, FLOAT(\number)(t0)
#endif
  .endr
.endm

probe_call:
  addi sp, sp, -16
  sw ra, 0(sp)
  li t1, STACK_BYTES
  sub sp, sp, t1
  la t0, probe_machine
  sw sp, STACK_POINTER(t0)
  call probe_fill_stack
  each_register lw
  lw t1, FUNCTION(t0)
  jalr t1
  each_register sw
  li t1, STACK_BYTES
  add sp, sp, t1
  lw ra, 0(sp)
  addi sp, sp, 16
  ret

probe_entry:
  each_register sw
  sw sp, STACK_POINTER(t0)
  addi sp, sp, -16
  sw ra, 0(sp)
  call probe_answer
  lw ra, 0(sp)
  addi sp, sp, 16
  each_register lw
  ret

#elif defined(__arm__)

/* Only instructions that a Cortex-M0 has. */
  .syntax unified
  .thumb
.macro find register, place
  ldr \register, =probe_machine + \place
.endm
.macro each_register general, float
  find r4, 0
  .irp number, 0, 1, 2, 3
    \general r\number, [r4, GENERAL(\number)]
  .endr
#if defined(__ARM_FP)
  find r4, FLOAT(0)
  \float r4, {s0-s15}
#endif
.endm

  .thumb_func
probe_call:
  push {r4, r5, r6, lr}
  mov r6, sp
  ldr r4, =-STACK_BYTES
  add sp, r4
  mov r5, sp
  find r4, STACK_POINTER
  str r5, [r4]
  bl probe_fill_stack
  each_register ldr, vldmia
  find r4, FUNCTION
  ldr r4, [r4]
  blx r4
  each_register str, vstmia
  mov sp, r6
  pop {r4, r5, r6, pc}

  .thumb_func
probe_entry:
  push {r4, lr}
  each_register str, vstmia
  add r0, sp, 8
  find r4, STACK_POINTER
  str r0, [r4]
  bl probe_answer
  each_register ldr, vldmia
  pop {r4, pc}

#elif defined(__XTENSA_WINDOWED_ABI__)

/* The callee's a2-a7 are the caller's a10-a15. */
.macro each_register operation, rotation, registers:vararg
  movi a9, probe_machine
  .irp number, \registers
    \operation a\number, a9, GENERAL(\number - \rotation)
  .endr
.endm

  .literal_position
  .align 4
probe_call:
  entry sp, (STACK_BYTES + 32)
  movi a9, probe_machine
  s32i sp, a9, STACK_POINTER
  call8 probe_fill_stack
  each_register l32i, 8, 10, 11, 12, 13, 14, 15
  l32i a8, a9, FUNCTION
  callx8 a8
  each_register s32i, 8, 10, 11, 12, 13, 14, 15
  retw

  .align 4
probe_entry:
  entry sp, 32
  each_register s32i, 0, 2, 3, 4, 5, 6, 7
  addi a8, sp, 32
  s32i a8, a9, STACK_POINTER
  call8 probe_answer
  each_register l32i, 0, 2, 3, 4, 5, 6, 7
  retw

#else

.macro each_register operation
  movi a9, probe_machine
  .irp number, 2, 3, 4, 5, 6, 7
    \operation a\number, a9, GENERAL(\number)
  .endr
.endm

  .literal_position
  .align 4
probe_call:
  addi sp, sp, -16
  s32i a0, sp, 0
  addmi sp, sp, -STACK_BYTES
  movi a9, probe_machine
  s32i sp, a9, STACK_POINTER
  call0 probe_fill_stack
  each_register l32i
  l32i a8, a9, FUNCTION
  callx0 a8
  each_register s32i
  addmi sp, sp, STACK_BYTES
  l32i a0, sp, 0
  addi sp, sp, 16
  ret

  .align 4
probe_entry:
  each_register s32i
  s32i sp, a9, STACK_POINTER
  addi sp, sp, -16
  s32i a0, sp, 0
  call0 probe_answer
  l32i a0, sp, 0
  addi sp, sp, 16
  each_register l32i
  ret

#endif

#if defined(__linux__)
  .section .note.GNU-stack, "", %progbits
#endif
