define i32 @sixteenth(i32 %x) {
  %whole = lshr i32 %x, 4
  %half = lshr i32 %x, 3
  %carry = and i32 %half, 1
  %rounded = add i32 %whole, %carry
  ret i32 %rounded
}
