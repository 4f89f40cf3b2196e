; Each way to share code, and the functions that take no part.
; TEST: asm m4 Oz
; TEST: asm m4 Oz -enable-machine-outliner=never check:NEVER
; NEVER-NOT: __outlined

declare void @far(i32, i32, i32)

; What callers do before a call of the module's own function lies before that function.
; CHECK: __outlined$[[PREFIX:[0-9]+]]:
; CHECK-NEXT: movs r{{.}}, #
; CHECK-NEXT: movs r{{.}}, #
; CHECK-NEXT: .size
; CHECK-NOT: {{^.b}}
; CHECK: near:
define internal void @near(i32 %a, i32 %b) #0 {
  call void @far(i32 %a, i32 %b, i32 0)
  ret void
}

; CHECK-LABEL: prefix:
; CHECK: bl __outlined$[[PREFIX]]
; CHECK-NEXT: bl __outlined$[[PREFIX]]
define void @prefix() #0 {
  call void @near(i32 1, i32 2)
  call void @near(i32 1, i32 2)
  ret void
}

; CHECK-LABEL: thunk:
; CHECK: bl __outlined$[[THUNK:[0-9]+]]
; CHECK-NEXT: bl __outlined$[[THUNK]]
define dso_local void @thunk() #0 {
  call void @far(i32 4, i32 5, i32 6)
  call void @far(i32 4, i32 5, i32 6)
  ret void
}

; A loop keeps its own code.
; CHECK-LABEL: loop:
; CHECK-NOT: __outlined
; CHECK: bl far
define void @loop() #0 {
  br label %again
again:
  call void @far(i32 4, i32 5, i32 6)
  br label %again
}

; CHECK-LABEL: refuses:
; CHECK-NOT: __outlined
; CHECK: bl far
define void @refuses() #0 nooutline {
  call void @far(i32 4, i32 5, i32 6)
  ret void
}

; CHECK-LABEL: twin:
; CHECK-NEXT: b.w thunk
define dso_local void @twin() #0 {
  call void @far(i32 4, i32 5, i32 6)
  call void @far(i32 4, i32 5, i32 6)
  ret void
}

; CHECK-LABEL: nameless:
; CHECK-NEXT: .size
; CHECK-NOT: {{^.b}}
; CHECK: first:
; CHECK-NEXT: adds
define dso_local i32 @first(i32 %x) #0 {
  %y = add i32 %x, 7
  ret i32 %y
}

define dso_local i32 @nameless(i32 %x) unnamed_addr #0 {
  %y = add i32 %x, 7
  ret i32 %y
}

; CHECK: __outlined$[[THUNK]]:
; CHECK-COUNT-3: movs
; CHECK-NEXT: b.w far

; CHECK-LABEL: in_ram:
; CHECK-NOT: __outlined
; CHECK: bl far
define void @in_ram() #0 section ".ram" {
  call void @far(i32 4, i32 5, i32 6)
  ret void
}

$grouped = comdat any
; CHECK-LABEL: grouped:
; CHECK-NOT: __outlined
; CHECK: bl far
define linkonce_odr void @grouped() #0 comdat {
  call void @far(i32 4, i32 5, i32 6)
  ret void
}

attributes #0 = { minsize optsize nounwind noinline }
