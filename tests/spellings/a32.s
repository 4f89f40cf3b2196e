start: add r0, r1
addeq r0, r0, #-1
addsne r0, r1, r2, lsl r3
adc r0, r1, r2, lsr #32
sub lr, pc, #4
subs pc, lr, #4
movs pc, lr
mov pc, lr
mov sp, #0x8000
bic sp, sp, #7
add pc, pc, r0, lsl #2
mov r0, r1, asl #2
mov r0, r1, rrx
mvns r0, r1, lsl #1
cmp sp, r0
it eq
moveq r0, #0x1234
ldr pc, [pc, #24]
ldr pc, =far
ldr sp, =0x20001000
ldr r0, =0xff000000
ldr r0, [r1], r2
str r0, [r1, -r2]!
ldr r0, [r1, -r2]
ldrd r0, [r2, #8]
ldrexd r0, r1, [r2]
stmfd sp!, {r0-r3, ip, lr}
ldmfd sp!, {r0-r3, pc}^
ldmia r0, {r0-r14}^
stmib r0, {sp, lr}
ldmeq r0!, {r1, pc}
srsdb sp!, #0x1f
rfeia sp!
eret
mrs r0, cpsr
mrs r0, SPSR
msr cpsr_c, #0xd3
msr spsr_cxsf, r0
msr cpsr, r0
cps #0x13
cpsid if, #0x13
mrc p15, 0, r0, c1, c0, 0
mcr p15, 0, r0, cr7, cr5, 4
mrrc p15, 0, r0, r1, c14
fmrx r0, fpexc
fmstat
ldrht r0, [r1]
ldrsbt r0, [r1]
strbt r0, [r1], #0
swi 0x123456
bl far
blx far
bleq far
b far
adr r0, start
.ltorg
.thumb
bx pc
nop
.arm
bx lr
