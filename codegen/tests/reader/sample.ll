; Most of what the reader knows. A brace } a quote " and blockaddress(@jump, %nowhere) in a comment mean nothing.
source_filename = "caf\C3\A9.c"
target datalayout = "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"
target triple = "thumbv7em-unknown-none-eabihf"
module asm "nop"

%outer = type { i8, %inner, [3 x i16] }
%inner = type { i32, double }
%list = type { %list*, void (%list)* }
%hidden = type opaque
$shared = comdat any

@record = global %outer { i8 1, %inner { i32 -2, double 1.0 }, [3 x i16] [i16 3, i16 0, i16 4] }, align 8
@"é {" = private unnamed_addr constant [4 x i8] c"}\22\\\00", section ".rodata.x"
@sparse = global <{ i8, [1000000 x i8], ptr }> <{ i8 7, [1000000 x i8] zeroinitializer, ptr getelementptr (%outer, ptr @record, i32 0, i32 2, i32 1) }>
@distance = constant i16 trunc (i32 sub (i32 ptrtoint (ptr blockaddress(@jump, %far) to i32), i32 ptrtoint (ptr blockaddress(@jump, %1) to i32)) to i16)
@tls = external thread_local(initialexec) global %hidden
@other = weak alias i32 (ptr, i32), ptr @walk

define i32 @walk(ptr noundef %0, i32 %1) #0 !dbg !2 {
  br label %3

3:                                                ; preds = %3, %2
  %4 = phi i32 [ 0, %2 ], [ %8, %3 ]
    #dbg_value(!DIArgList(i32 %4, i32 %8), !3, !DIExpression(DW_OP_LLVM_arg, 0), !4)
  %5 = getelementptr inbounds nuw %outer, ptr %0, i32 1, i32 2, i32 %4
  %6 = load volatile i16, ptr %5, align 2, !dbg !4
  %7 = tail call i32 (i16, ...) @print(i16 %6, ptr byval(%inner) align 8 @record) nounwind
  %8 = add nuw nsw i32 %4, 1
  call void @llvm.dbg.value(metadata i32 %8, metadata !3, metadata !DIExpression()), !dbg !4
  %9 = icmp ult i32 %8, %1
  br i1 %9, label %3, label %10, !prof !1

10:
  %11 = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %7, i32 %8)
  %12 = extractvalue { i32, i1 } %11, 0
  ret i32 %12
}

define linkonce_odr hidden void @shared(i8* %p, <2 x float> %v) comdat personality ptr @print {
entry:
  %slot = alloca [2 x i64], align 8
  %old = cmpxchg weak ptr %p, i32 0, i32 1 syncscope("singlethread") acq_rel monotonic, align 4
  %sum = atomicrmw add i8* %p, i8 1 seq_cst
  fence acquire
  %w = shufflevector <2 x float> %v, <2 x float> splat (float 0.5), <3 x i32> <i32 3, i32 poison, i32 0>
  %lane = extractelement <3 x float> %w, i32 2
  %less = fcmp fast olt float %lane, 0x7FF0000000000000
  %wide = select i1 %less, i100 -1, i100 18446744073709551616
  %got = invoke i32 @walk(ptr %slot, i32 2) to label %"next block" unwind label %pad
"next block":
  switch i32 %got, label %done [
    i32 1, label %asm
    i32 -1, label %done
  ]
asm:
  callbr void asm sideeffect "b ${0:l}; }", "!i"() to label %done [label %done]
done:
  ret void
pad:
  %exception = landingpad { ptr, i32 } cleanup catch ptr null filter [1 x ptr] [ptr @record]
  resume { ptr, i32 } %exception
}

define ptr @jump(ptr %to) { indirectbr ptr %to, [label %1, label %far] 1: ret ptr @record far: unreachable }

declare i32 @print(i16 signext, ...) cold
declare { i32, i1 } @llvm.sadd.with.overflow.i32(i32, i32)
declare void @llvm.dbg.value(metadata, metadata, metadata)

attributes #0 = { minsize memory(none) alignstack=8 "target-cpu"="cortex-m4" }

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{!"branch_weights", !"expected", i32 2000, i32 1}
!2 = distinct !DISubprogram(name: "walk", line: 3,
                            flags: DIFlagPrototyped | DIFlagArtificial, unit: null)
!3 = !DILocalVariable(name: "i", scope: !2)
!4 = !DILocation(line: 4, column: 9, scope: !2)
