/* Debian's assembler is for a core without these options. They stand in as blanks of the right size, which the
   comparison skips: only running them under QEMU checks their encodings. */
.macro lacks name, size=3
  .macro \name operands:vararg
    .fill \size, 1, 0xee
  .endm
.endm
.irp name, entry, movsp, call4, call8, callx4, callx8, quou, quos, remu, rems, sext, s32c1i, wsr, bt, bf
  lacks \name
.endr
.irp name, add.s, sub.s, mul.s, mov.s, abs.s, neg.s, rfr, wfr, lsi, ssi
  lacks \name
.endr
.irp name, float.s, ufloat.s, trunc.s, utrunc.s, oeq.s, olt.s, ole.s
  lacks \name
.endr
lacks retw.n, 2
