/* Everything in RAM, from the address that -Ttext gives. */
ENTRY(_start)
SECTIONS {
    /* Only a Cortex-M has this, at the address that --section-start gives. */
    .vectors : { KEEP(*(.vectors)) }
    .text : { *(.literal .literal.* .text .text.* .iram1 .iram1.*) }
    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
    .data : { *(.data .data.* .sdata .sdata.* .dram1 .dram1.*) }
    .bss : { _bss_start = .; *(.sbss .sbss.* .bss .bss.* COMMON) _bss_end = .; }
    _stack_top = ALIGN(16) + 1M;
    _heap_start = _stack_top;
    _heap_end = _heap_start + 8M;
}
