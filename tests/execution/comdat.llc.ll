$next = comdat any
@counter = linkonce_odr hidden global i32 0, comdat($next)

define linkonce_odr i32 @next() noinline nounwind comdat {
  %value = load i32, ptr @counter
  ret i32 %value
}

define i32 @next_from_llc() nounwind {
  %value = call i32 @next()
  ret i32 %value
}
