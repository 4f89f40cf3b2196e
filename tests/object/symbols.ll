; Linkage, visibility, aliases and names that need quotes.
; TEST: object m4
; TEST: reassemble m4 a32

; CHECK: R_ARM_REL32 {{.*}} weak
; CHECK: Symbol table
; CHECK-NOT: unused
; CHECK: 4 OBJECT LOCAL DEFAULT {{[0-9]+}} local
; CHECK: 4 OBJECT WEAK DEFAULT {{[0-9]+}} weak
; CHECK-NEXT: 00000008 12 OBJECT GLOBAL DEFAULT COM common
; CHECK-NEXT: 8 OBJECT GLOBAL PROTECTED {{[0-9]+}} protected
; CHECK-NEXT: NOTYPE WEAK HIDDEN UND optional
; CHECK-NEXT: OBJECT GLOBAL DEFAULT {{[0-9]+}} verbatim
; CHECK-NEXT: OBJECT GLOBAL DEFAULT {{[0-9]+}} größe; "x" @ \y
; CHECK-NEXT: OBJECT GLOBAL DEFAULT {{[0-9]+}} 1st
; CHECK-NEXT: 0000000c 4 OBJECT GLOBAL DEFAULT {{[0-9]+}} second
; CHECK-NEXT: 0000000c 4 OBJECT WEAK DEFAULT {{[0-9]+}} again
; CHECK-NOT: unused

@local = internal global i32 1
@weak = weak global i32 2
@common = common global [3 x i32] zeroinitializer, align 8
@protected = protected global [2 x i32] [i32 3, i32 4]
@optional = extern_weak hidden global i32
@unused = external global i32
@verbatim = external global i32
@"\01verbatim" = global i32 5
@"gr\C3\B6\C3\9Fe; \22x\22 @ \5Cy" = global i32 6
@"1st" = global [4 x ptr] [ptr @optional, ptr @verbatim, ptr @"gr\C3\B6\C3\9Fe; \22x\22 @ \5Cy", ptr @again]
@second = alias i32, getelementptr (i8, ptr @protected, i32 4)
@again = weak alias i32, ptr @second
@distances = internal constant [2 x i32] [
  i32 sub (i32 ptrtoint (ptr @local to i32), i32 ptrtoint (ptr @protected to i32)),
  i32 sub (i32 ptrtoint (ptr @weak to i32), i32 ptrtoint (ptr @distances to i32))]
