; Only a function's attribute sets `OptMinSize`.
; TEST: error m4 -mattr=+minsize
; CHECK: unknown feature `minsize`
define void @empty() {
  ret void
}
