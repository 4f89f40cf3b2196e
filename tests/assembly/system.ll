; Intrinsics that no test can run, and effects whose results are unused.
; TEST: asm O0 O2
target triple = "thumbv8m.main-none-eabi"

; CHECK-LABEL: coprocessors:
; CHECK: mcr p1, #2, r{{.*}}, c3, c4, #5
; CHECK: mrrc p6, #7, r{{.*}}, r{{.*}}, c8
; CHECK: cdp2 p1, #2, c3, c4, c5, #6
; CHECK: ldcl p2, c9, [r{{.*}}, #0]
define void @coprocessors(i32 %x, ptr %p) "target-cpu"="cortex-m33" {
  call void @llvm.arm.mcr(i32 1, i32 2, i32 %x, i32 3, i32 4, i32 5)
  call { i32, i32 } @llvm.arm.mrrc(i32 6, i32 7, i32 8)
  call void @llvm.arm.cdp2(i32 1, i32 2, i32 3, i32 4, i32 5, i32 6)
  call void @llvm.arm.ldcl(i32 2, i32 9, ptr %p)
  ret void
}

; CHECK-LABEL: in_order:
; CHECK: ssat r{{.*}}, #8,
; CHECK: smlabb
; CHECK: mrs r{{.*}}, apsr
; CHECK: tta
; CHECK: msr psplim,
; CHECK: wfi
define void @in_order(i32 %x, ptr %p) "target-cpu"="cortex-m33" "target-features"="+8msecext" {
  call i32 @llvm.arm.ssat(i32 %x, i32 8)
  call i32 @llvm.arm.smlabb(i32 %x, i32 %x, i32 %x)
  call i32 @llvm.read_volatile_register.i32(metadata !0)
  %answer = call i32 @llvm.arm.cmse.tta(ptr %p)
  call void @llvm.write_register.i32(metadata !1, i32 %answer)
  call void @llvm.arm.hint(i32 3)
  ret void
}

; CHECK-LABEL: checksum:
; CHECK: crc32cb
define i32 @checksum(i32 %sum, i32 %x) "target-cpu"="cortex-a53" {
  %next = call i32 @llvm.arm.crc32cb(i32 %sum, i32 %x)
  ret i32 %next
}

declare void @llvm.arm.mcr(i32 immarg, i32 immarg, i32, i32 immarg, i32 immarg, i32 immarg)
declare { i32, i32 } @llvm.arm.mrrc(i32 immarg, i32 immarg, i32 immarg)
declare void @llvm.arm.cdp2(i32 immarg, i32 immarg, i32 immarg, i32 immarg, i32 immarg, i32 immarg)
declare void @llvm.arm.ldcl(i32 immarg, i32 immarg, ptr)
declare i32 @llvm.arm.ssat(i32, i32)
declare i32 @llvm.arm.smlabb(i32, i32, i32)
declare i32 @llvm.arm.cmse.tta(ptr)
declare void @llvm.arm.hint(i32)
declare i32 @llvm.arm.crc32cb(i32, i32)
declare i32 @llvm.read_volatile_register.i32(metadata)
declare void @llvm.write_register.i32(metadata, i32)
!0 = !{!"apsr"}
!1 = !{!"psplim"}
