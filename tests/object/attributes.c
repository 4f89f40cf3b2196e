// The build attributes describe the core, the float ABI and C's types.
// TEST: object m4 Oz
// CHECK: Description: ARM v7E-M
// CHECK: Description: Microcontroller
// CHECK: Description: VFPv4-D16
// CHECK: TagName: ABI_PCS_wchar_t
// CHECK-NEXT: Description: 4-byte
// CHECK: TagName: ABI_enum_size
// CHECK-NEXT: Description: Packed
// CHECK: Description: Single-Precision
// CHECK: Description: AAPCS VFP
// CHECK: Description: Aggressive Size

float twice(float x) { return x + x; }
