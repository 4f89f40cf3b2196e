; Only the features give the architecture, as in what rustc writes for Linux. NEON is not among them.
; TEST: asm O2
; CHECK: .arch armv7-a
; CHECK: .fpu vfpv3-d16
; CHECK: ubfx r0, r0, #3, #9
target triple = "arm-unknown-linux-gnueabihf"

define i32 @field(i32 %x) "target-cpu"="generic" "target-features"="+thumb2,+v7,+db,+dsp,+aclass,+vfp3d16" {
  %shifted = lshr i32 %x, 3
  %field = and i32 %shifted, 511
  ret i32 %field
}
