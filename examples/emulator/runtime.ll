; What code in the emulator can call. The system calls are Linux's `exit` (1) and `write` (4).

define void @exit() nounwind {
  call void asm sideeffect "svc 0", "{r7},{r0}"(i32 1, i32 0)
  unreachable
}

define void @put_byte(i32 %byte) nounwind {
  %buffer = alloca i32
  store i32 %byte, ptr %buffer
  %written = call i32 asm sideeffect "svc 0", "={r0},{r7},0,{r1},{r2},~{memory}"(i32 4, i32 1, ptr %buffer, i32 1)
  ret void
}

define internal void @put_digits(i32 %number) nounwind {
  %rest = udiv i32 %number, 10
  %is_last = icmp eq i32 %rest, 0
  br i1 %is_last, label %own, label %higher
higher:
  call void @put_digits(i32 %rest)
  br label %own
own:
  %digit = urem i32 %number, 10
  %character = add i32 %digit, 48
  call void @put_byte(i32 %character)
  ret void
}

; Prints an unsigned number on a line of its own.
define void @print(i32 %number) nounwind {
  call void @put_digits(i32 %number)
  call void @put_byte(i32 10)
  ret void
}
