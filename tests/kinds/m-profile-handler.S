// The parts of m-profile-handler.c that name registers.
	.syntax unified
	.thumb
	.text
#define FUNCTION(name) .globl name; .type name, %function; name:

FUNCTION(call_misaligned)
	push {lr}
	blx r0
	pop {pc}

FUNCTION(stack_pointer)
	mov r0, sp
	bx lr

#ifdef __ARM_FP
FUNCTION(change_floats)
	mov r0, #3 << 22
	vmov s0, r0
	vmov s15, r0
	vmsr fpscr, r0
	bx lr

FUNCTION(keeps_floats)
	push {r4, lr}
	movs r1, #0
	vmov s0, r1
	vmov s15, r1
	vmsr fpscr, r1
	blx r0
	vmrs r0, fpscr
	and r0, #3 << 22
	vmov r1, s0
	vmov r2, s15
	orrs r0, r1
	orrs r0, r2
	clz r0, r0
	lsrs r0, #5
	pop {r4, pc}
#endif

	.section .note.GNU-stack, "", %progbits
