; Masked accesses touch only their active lanes, and reductions and searches see the lanes in order.
; TEST: run m0 m4 m85 a9 t32-pic O0 O2
; CHECK: 1 -2 3 -4
; CHECK-NEXT: 1 -2 2 -4
; CHECK-NEXT: 4 -2 2 -4
; CHECK-NEXT: -1 2 -3 4
; CHECK-NEXT: -3 -1 -1 4
; CHECK-NEXT: 1 4 -3 9
; CHECK-NEXT: -4 -1 24 0
@words = global <4 x i32> <i32 1, i32 2, i32 3, i32 4>
@mask = global <4 x i8> <i8 1, i8 0, i8 1, i8 0>
@negative = global <4 x i32> <i32 -1, i32 -2, i32 -3, i32 -4>
@reals = global <4 x float> <float 0x4190000000000000, float 1.0, float 0xC190000000000000, float 0.0>
@format = constant [13 x i8] c"%d %d %d %d\0A\00"

define void @print(i32 %a, i32 %b, i32 %c, i32 %d) nounwind {
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c, i32 %d)
  ret void
}

define void @show(<4 x i32> %v) nounwind {
  %a = extractelement <4 x i32> %v, i32 0
  %b = extractelement <4 x i32> %v, i32 1
  %c = extractelement <4 x i32> %v, i32 2
  %d = extractelement <4 x i32> %v, i32 3
  call void @print(i32 %a, i32 %b, i32 %c, i32 %d)
  ret void
}

define i32 @main() nounwind {
  %bytes = load <4 x i8>, ptr @mask
  %even = trunc <4 x i8> %bytes to <4 x i1>
  %odd = xor <4 x i1> %even, splat (i1 true)
  %other = load <4 x i32>, ptr @negative
  %loaded = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr align 4 @words, <4 x i1> %even, <4 x i32> %other)
  call void @show(<4 x i32> %loaded)
  %expanded = call <4 x i32> @llvm.masked.expandload.v4i32(ptr align 4 @words, <4 x i1> %even, <4 x i32> %other)
  call void @show(<4 x i32> %expanded)
  ; The inactive lanes point where nothing is.
  %places = getelementptr i32, ptr @words, <4 x i32> <i32 3, i32 u0x30000000, i32 1, i32 u0x30000000>
  %gathered = call <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr> align 4 %places, <4 x i1> %even, <4 x i32> %other)
  call void @show(<4 x i32> %gathered)
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %other, ptr align 4 @words, <4 x i1> %even)
  %stored = load <4 x i32>, ptr @words
  call void @show(<4 x i32> %stored)
  %middle = getelementptr i32, ptr @words, <4 x i32> <i32 2, i32 u0x30000000, i32 0, i32 u0x30000000>
  call void @llvm.masked.compressstore.v4i32(<4 x i32> splat (i32 -1), ptr align 4 @words, <4 x i1> %odd)
  call void @llvm.masked.scatter.v4i32.v4p0(<4 x i32> %other, <4 x ptr> align 4 %middle, <4 x i1> %even)
  %scattered = load <4 x i32>, ptr @words
  call void @show(<4 x i32> %scattered)

  %none = and <4 x i1> %even, %odd
  %first = call i32 @llvm.experimental.cttz.elts.i32.v4i1(<4 x i1> %odd, i1 true)
  %count = call i32 @llvm.experimental.cttz.elts.i32.v4i1(<4 x i1> %none, i1 false)
  %last = call i32 @llvm.experimental.vector.extract.last.active.v4i32(<4 x i32> %other, <4 x i1> %even, i32 9)
  %default = call i32 @llvm.experimental.vector.extract.last.active.v4i32(<4 x i32> %other, <4 x i1> %none, i32 9)
  call void @print(i32 %first, i32 %count, i32 %last, i32 %default)

  %least = call i32 @llvm.vector.reduce.smin.v4i32(<4 x i32> %other)
  %most = call i32 @llvm.vector.reduce.umax.v4i32(<4 x i32> %other)
  %product = call i32 @llvm.vector.reduce.mul.v4i32(<4 x i32> %other)
  ; 2^26 absorbs the 1 only if the sum is taken in order.
  %reals = load <4 x float>, ptr @reals
  %sum = call float @llvm.vector.reduce.fadd.v4f32(float 0.0, <4 x float> %reals)
  %whole = fptosi float %sum to i32
  call void @print(i32 %least, i32 %most, i32 %product, i32 %whole)
  ret i32 0
}

declare i32 @printf(ptr, ...)
declare <4 x i32> @llvm.masked.load.v4i32.p0(ptr, <4 x i1>, <4 x i32>)
declare <4 x i32> @llvm.masked.expandload.v4i32(ptr, <4 x i1>, <4 x i32>)
declare <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr>, <4 x i1>, <4 x i32>)
declare void @llvm.masked.store.v4i32.p0(<4 x i32>, ptr, <4 x i1>)
declare void @llvm.masked.compressstore.v4i32(<4 x i32>, ptr, <4 x i1>)
declare void @llvm.masked.scatter.v4i32.v4p0(<4 x i32>, <4 x ptr>, <4 x i1>)
declare i32 @llvm.experimental.cttz.elts.i32.v4i1(<4 x i1>, i1)
declare i32 @llvm.experimental.vector.extract.last.active.v4i32(<4 x i32>, <4 x i1>, i32)
declare i32 @llvm.vector.reduce.smin.v4i32(<4 x i32>)
declare i32 @llvm.vector.reduce.umax.v4i32(<4 x i32>)
declare i32 @llvm.vector.reduce.mul.v4i32(<4 x i32>)
declare float @llvm.vector.reduce.fadd.v4f32(float, <4 x float>)
