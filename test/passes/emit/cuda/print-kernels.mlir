// RUN: ftc-opt %s --cuda-print-kernels -o /dev/null --split-input-file --verify-diagnostics | FileCheck %s

// A short value with one use is written where it is used.
// CHECK-LABEL: short_values_are_inlined {
// CHECK: float v_0 = arg0[thread];
// CHECK-NEXT: arg0[thread] = (expf(v_0) + v_0) * v_0;
func.func @short_values_are_inlined(%buffer: memref<32xf32>) {
  %thread = gpu.thread_id x
  %x = memref.load %buffer[%thread] : memref<32xf32>
  %exp = math.exp %x : f32
  %sum = arith.addf %exp, %x : f32
  %y = arith.mulf %sum, %x : f32
  memref.store %y, %buffer[%thread] : memref<32xf32>
  return
}

// -----

// CHECK-LABEL: comparisons_and_truths {
// CHECK: = (arg0 < arg1) && (arg0 <= arg1);
func.func @comparisons_and_truths(%x: f32, %y: f32) {
  %below = arith.cmpf olt, %x, %y : f32
  %within = arith.cmpf ole, %x, %y : f32
  %both = arith.andi %below, %within : i1
  return
}

// -----

// CHECK-LABEL: a_product_of_integers_wraps {
// CHECK: = wrappingProduct(arg0, arg0);
func.func @a_product_of_integers_wraps(%x: i32) {
  %square = arith.muli %x, %x : i32
  return
}

// -----

// expected-error @below {{has no spelling for %0 = arith.andi}}
func.func @a_bitwise_and_is_no_logical_one(%x: i32) {
  %0 = arith.andi %x, %x : i32
  return
}

// -----

// expected-error @below {{has no spelling for %0 = arith.cmpf ogt}}
func.func @an_unknown_comparison(%x: f32) {
  %0 = arith.cmpf ogt, %x, %x : f32
  return
}

// -----

// expected-error @below {{has no spelling for %0 = arith.cmpi ult}}
func.func @an_unsigned_comparison(%x: i32) {
  %0 = arith.cmpi ult, %x, %x : i32
  return
}

// -----

// expected-error @below {{has no spelling for %0 = vector.reduction <mul>}}
func.func @an_unknown_reduction(%x: vector<4xf32>) {
  %0 = vector.reduction <mul>, %x : vector<4xf32> into f32
  return
}

// -----

// expected-error @below {{has no spelling for %0 = math.atan}}
func.func @a_function_that_the_prelude_lacks(%x: f32) {
  %0 = math.atan %x : f32
  return
}
