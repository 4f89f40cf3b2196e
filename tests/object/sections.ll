; Each kind of variable goes in the section that llc chooses.
; TEST: object m4
; TEST: object t32-pic -data-sections check:APART
; TEST: reassemble m0 a32 t32-pic
; TEST: reassemble m4 -data-sections

; CHECK: .rodata.str1.1 PROGBITS {{.*}} 000004 01 AMS
; CHECK: .rodata.str2.4 PROGBITS {{.*}} 000004 02 AMS
; CHECK: .rodata.cst8 PROGBITS {{.*}} 000008 08 AM
; CHECK: .rodata PROGBITS {{.*}} 00001c 00 A
; CHECK: .data PROGBITS {{.*}} 000104 00 WA
; CHECK: .bss NOBITS {{.*}} 000008 00 WA
; CHECK: .tdata PROGBITS {{.*}} WAT
; CHECK: .tbss NOBITS {{.*}} WAT
; CHECK: .noinit PROGBITS {{.*}} WA
; CHECK: .noinit PROGBITS {{.*}} 00 A
; CHECK: .bss.mine NOBITS
; CHECK: .bss.kept NOBITS {{.*}} WAR
; CHECK-NOT: llvm.metadata
; CHECK: .note.GNU-stack
; CHECK-NOT: .L

; APART: .rodata.str1.1
; APART: .rodata.holed PROGBITS
; APART: .data.rel.ro.addresses PROGBITS {{.*}} WA
; APART: .data.sparse PROGBITS
; APART: .bss..Lzero NOBITS
; APART: .tdata.thread

@empty = private unnamed_addr constant [1 x i8] zeroinitializer, align 1
@text = private unnamed_addr constant [3 x i8] c"\22\5C\00", align 1
@wide = private unnamed_addr constant [2 x i16] [i16 256, i16 0], align 4
@number = internal unnamed_addr constant i64 5
@holed = unnamed_addr constant [3 x i8] c"\00a\00", align 1
@addresses = constant [6 x ptr] [ptr @empty, ptr @text, ptr @wide, ptr @zero, ptr getelementptr (i8, ptr @number, i32 4), ptr null], align 4
@sparse = global { i8, [255 x i8], ptr } { i8 1, [255 x i8] zeroinitializer, ptr getelementptr (i8, ptr @zero, i32 -3) }
@first = global i32 0
@zero = private global i32 0
@thread = thread_local global i32 1
@thread_zero = thread_local global i32 0
@placed = global i32 0, section ".noinit"
@placed_constant = constant i32 0, section ".noinit"
@placed_zero = global i32 0, section ".bss.mine"
@kept = internal global i32 0
@llvm.used = appending global [1 x ptr] [ptr @kept], section "llvm.metadata"
