MEMORY {
  flash (rx) : ORIGIN = 0x00000000, LENGTH = 256K
  ram (rw)   : ORIGIN = 0x20000000, LENGTH = 64K
}

ENTRY(reset)

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text .text.*) *(.rodata .rodata.*) } > flash
  .data : ALIGN(4) { data_start = .; *(.data .data.*) . = ALIGN(4); data_end = .; } > ram AT > flash
  .bss (NOLOAD) : ALIGN(4) { bss_start = .; *(.bss .bss.*) . = ALIGN(4); bss_end = .; } > ram
  data_image = LOADADDR(.data);
  stack_top = ORIGIN(ram) + LENGTH(ram);
  /DISCARD/ : { *(.ARM.exidx .ARM.exidx.*) }
}
