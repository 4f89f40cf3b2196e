.syntax unified
start: add r0, r1
add r0, r1, r2
add r0, #1
add r0, r1, #4095
addw r0, r1, #1
add.w r0, r0, r1
add r0, r1, #-5
adds r0, r1, r2, LSL #2
add r0, r1, lsl #2
add r0, sp, r1, lsl #2
subs r0, sp, #4
sub sp, sp, #1024
adc r0, r1, r2, ror #3
and r0, r1, #0xfffffff0
orr r0, r0, #~1
bic r0, #7
mov r0, #1
mov r0, #-1
mov r0, #0x1234
mvns r0, #1
mov r0, r1, lsr #2
lsl r0, r1, r2
movw r0, #:lower16:far
movt r0, #:upper16:far
movt r0, #:upper16:0x12345678
cmp r0, #-2
cmp sp, r1
mul r0, r1, r2
sdiv r0, r1
ubfx r0, r1, #3, #(2 * 2)
uxtb r0, r1, ror #8
rev16 r0, r1
rrx r0, r1
ssat r0, #8, r1
pkhbt r0, r1, r2, lsl #16
ldr r0, [r1, #-4]
ldr r0, [r1, #4]!
ldr r0, [r1], #+4
ldr.w r0, [r1, r2, lsl #2]
ldr pc, [r0, #4]
ldr pc, [sp], #4
ldr sp, [r0]
str sp, [r0, #8]
ldrd r0, r1, [r2]
strd r2, r3, [sp, #-8]!
ldrex r0, [r1]
ldrex r0, [r1, #4]
strexb r0, r1, [r2]
ldrbt r0, [r1]
ldmia r0!, {r4-r11, r14}
stmdb r0!, {r4-r11}
stmdb sp!, {r3, r8}
ldm r0, {r1, pc}
push {r8}
tbb [pc, r0]
tst r14, #0x10
it eq
vstmdbeq r0!, {s16-s31}
ite ne
mrsne r0, psp
moveq r0, #1
itet cs
addcs r0, r1, r2
addscc r0, r1, r2
bcs start
it lt
bllt far
vldmia r0!, {s16-s31}
vpush {d8-d9}
vldr.64 d0, [r0]
vmov s0, r0
vmov.f32 s0, #1.5
vmov.f64 d0, d1
vadd.f32 s0, s1
vcmp.f32 s0, #0.0
vmrs APSR_nzcv, FPSCR
vmsr fpscr, r0
msr basepri_max, r0
cpsie f
pld [r0]
cbz r0, 1f
beq far
b far
bne 2f
1: ldr r0, =0x10000
ldr r1, =0x1234
ldr sp, =far
ldr r8, 3f
adr r0, start
.inst.w 0xf3af8000
.inst 0xbf00
.space 300
2: bx lr
.balign 4
3: .long 0
