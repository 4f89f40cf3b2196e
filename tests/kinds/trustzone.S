// The parts of trustzone.c that name registers.
	.syntax unified
	.thumb
	.text
#define SECRET 0x5ec7e700
#define SEEN 0x2000
#define FUNCTION(name) .globl name; .type name, %function; name:
#define LABEL(name) .globl name; name:

FUNCTION(set_non_secure_stack)
	msr msp_ns, r0
	bx lr

FUNCTION(spill_secrets)
	ldr r0, =SECRET
	.irp n, 1, 2, 3, 12
	mov r\n, r0
	.endr
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7
	vmov d\n, r0, r0
	.endr
	vmrs r1, fpscr
	orr r1, #0xf0000000
	orr r1, #0x9f
	vmsr fpscr, r1
	msr apsr_nzcvq, r1
	mov r1, r0
	bx lr

FUNCTION(among_secrets)
	push {r3-r11, lr}
	vpush {d8-d15}
	ldr r1, =SECRET
	.irp n, 4, 5, 6, 7, 8, 9, 10, 11
	add r\n, r1, #\n
	.endr
	.irp n, 8, 9, 10, 11, 12, 13, 14, 15
	vmov d\n, r4, r5
	.endr
	blx r0
	ldr r1, =SECRET
	.irp n, 4, 5, 6, 7, 8, 9, 10, 11
	sub r2, r\n, #\n
	cmp r2, r1
	it ne
	orrne r0, #0x80
	.endr
	.irp n, 8, 9, 10, 11, 12, 13, 14, 15
	vmov r2, r3, d\n
	cmp r2, r4
	it eq
	cmpeq r3, r5
	it ne
	orrne r0, #0x100
	.endr
	vpop {d8-d15}
	pop {r3-r11, pc}
	.ltorg

// Records the registers, then overwrites all that it can.
.macro record
	push {lr}
	movw lr, #SEEN
	stm lr!, {r0-r12}
	mrs r0, apsr
	vmrs r1, fpscr
	stm lr!, {r0, r1}
	vstm lr, {s0-s31}
	.irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12
	mov r\n, #0
	.endr
	.irp n, 8, 9, 10, 11, 12, 13, 14, 15
	vmov d\n, r1, r1
	.endr
	movw r0, #7
	movt r0, #0x1234
	vmov.f32 s0, #4.0
	pop {pc}
.endm

// This is copied to non-secure memory.
LABEL(non_secure_start)
LABEL(non_secure_caller)
	push {r4, lr}
	blx r1
	pop {r4, lr}
LABEL(non_secure_callee)
	record
LABEL(non_secure_end)

	.section .note.GNU-stack, "", %progbits
