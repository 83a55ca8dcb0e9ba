/* No boot loader: the emulator starts from the vectors at the start of flash. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x10000000, LENGTH = 2M
    RAM (rwx) : ORIGIN = 0x20000010, LENGTH = 256K - 16
}
ENTRY(on_reset)
SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) . = ALIGN(8); } > FLASH
    .data : { data_start = .; *(.data*) . = ALIGN(8); data_end = .; } > RAM AT > FLASH
    .bss : { *(.bss*) . = ALIGN(8); bss_end = .; } > RAM
    /DISCARD/ : { *(.ARM.exidx*) }
}
data_in_flash = LOADADDR(.data);
arguments = 0x20000000;
stack_end = 0x20040000;
