.syntax unified
start: MOVS R0, 1
adds r0, r0, #1
adds r0, #1
adds r0, r0, #200
adds r0, r1
adds r1, r2, #-3
add r0, r8
add r0, r0, r8
add r0, sp, r0
add sp, sp, #16
sub sp, #0x20
add r1, sp, #8
add sp, r1
ands r0, r0, r1
ands r0, r1, r0
muls r0, r1, r0
muls r0, r1
negs r0, r1
lsls r0, #3
lsls r0, r1, #0
lsrs r0, r0, r1
movs r0, r1
mov ip, fp
mov sp, r0
mov pc, lr
cmp r0, sl
tst r0, r1
ldr r0, [r1]
ldr r0, [sp]
ldrb r0, [r1, r2]
ldr r0, [pc, #8]
ldmia r0!, {r4-r7}
ldmfd r0, {r0, r1}
stmia r0!, {r4 - r5, r7}
push {r4, r14}
pop {r4, r15}
mrs r0, PRIMASK
msr psp, r0
msr APSR_nzcvq, r1
cpsid i
dsb 0xF
isb
dmb sy
svc 0
bkpt 0xab
bkpt
1: bcs 1b
bcc 1f
b .
1: bl far
b far
ldr r0, =far + 4
ldr r1, =0x12345678
adr r2, 2f
bx lr
.align 2
2: .word 1b - start, far
.ltorg
