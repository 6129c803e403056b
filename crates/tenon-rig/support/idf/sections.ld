/* The patterns of ESP-IDF's linker fragments. Its four regions lie far apart, as on a chip, but where qemu-user can
   map them. */
ENTRY(_start)
SECTIONS {
    .iram0.text 0x00380000 : { *(.iram1 .iram1.*) }
    .flash.text 0x02000000 : { *(.literal .literal.* .text .text.*) }
    .flash.rodata 0x04000000 : { *(.rodata .rodata.* .srodata .srodata.*) *(.eh_frame) }
    .dram0.data 0x06000000 : { *(.dram1 .dram1.* .data .data.*) __global_pointer$ = .; *(.sdata .sdata.*) }
    .dram0.bss : { *(.sbss .sbss.* .bss .bss.* COMMON) }
}
