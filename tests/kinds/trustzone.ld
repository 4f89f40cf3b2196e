INCLUDE picolibc.ld

/* The gateways, which trustzone.c makes callable by non-secure code. */
PHDRS { gateways PT_LOAD; }
SECTIONS { .gnu.sgstubs 0x01100000 : { *(.gnu.sgstubs*) . = ALIGN(32); } :gateways }
