; The sites of stack-map.c. Each has more live values than a call leaves registers.
@values = external global [16 x i32]
@sink = global i32 0
@__LLVM_StackMaps = external dso_local global i8

define i32 @sites(i32 %x, ptr %target) nounwind {
  %local = alloca i32
  store i32 %x, ptr %local
  %v0 = load volatile i32, ptr getelementptr (i32, ptr @values, i32 0)
  %v1 = load volatile i32, ptr getelementptr (i32, ptr @values, i32 1)
  %v2 = load volatile i32, ptr getelementptr (i32, ptr @values, i32 2)
  %v3 = load volatile i32, ptr getelementptr (i32, ptr @values, i32 3)
  %v4 = load volatile i32, ptr getelementptr (i32, ptr @values, i32 4)
  %v5 = load volatile i32, ptr getelementptr (i32, ptr @values, i32 5)
  %v6 = load volatile i32, ptr getelementptr (i32, ptr @values, i32 6)
  %v7 = load volatile i32, ptr getelementptr (i32, ptr @values, i32 7)
  %v8 = load volatile i32, ptr getelementptr (i32, ptr @values, i32 8)
  %v9 = load volatile i32, ptr getelementptr (i32, ptr @values, i32 9)
  %v10 = load volatile i32, ptr getelementptr (i32, ptr @values, i32 10)
  %v11 = load volatile i32, ptr getelementptr (i32, ptr @values, i32 11)
  %v12 = load volatile i32, ptr getelementptr (i32, ptr @values, i32 12)
  %v13 = load volatile i32, ptr getelementptr (i32, ptr @values, i32 13)
  %v14 = load volatile i32, ptr getelementptr (i32, ptr @values, i32 14)
  %v15 = load volatile i32, ptr getelementptr (i32, ptr @values, i32 15)
  %first = call i32 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i32(i64 1, i32 12, ptr @probe, i32 1, i32 %x,
      i32 %v0, i32 %v1, i32 %v2, i32 %v3, i32 %v4, i32 %v5, i32 %v6, i32 %v7,
      i32 %v8, i32 %v9, i32 %v10, i32 %v11, i32 %v12, i32 %v13, i32 %v14, i32 %v15,
      i32 -9, i64 81985529216486895, ptr %local)
  call void (i64, i32, ...) @llvm.experimental.stackmap(i64 2, i32 4, i32 %first)
  %second = call i32 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i32(i64 3, i32 12, ptr %target, i32 1, i32 %first,
      i32 %v0, i32 %v1, i32 %v2, i32 %v3, i32 %v4, i32 %v5, i32 %v6, i32 %v7,
      i32 %v8, i32 %v9, i32 %v10, i32 %v11, i32 %v12, i32 %v13, i32 %v14, i32 %v15,
      i32 -9, i64 81985529216486895, ptr %local)
  store volatile i32 %v0, ptr @sink
  store volatile i32 %v1, ptr @sink
  store volatile i32 %v2, ptr @sink
  store volatile i32 %v3, ptr @sink
  store volatile i32 %v4, ptr @sink
  store volatile i32 %v5, ptr @sink
  store volatile i32 %v6, ptr @sink
  store volatile i32 %v7, ptr @sink
  store volatile i32 %v8, ptr @sink
  store volatile i32 %v9, ptr @sink
  ret i32 %second
}

define ptr @stack_map() nounwind {
  ret ptr @__LLVM_StackMaps
}

declare i32 @probe(i32)
declare i32 @llvm.experimental.patchpoint.i32(i64, i32, ptr, i32, ...)
declare void @llvm.experimental.stackmap(i64, i32, ...)
