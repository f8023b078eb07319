// RUN: ftc-opt %s --exec-outline-kernels --split-input-file \
// RUN:   | FileCheck %s --implicit-check-not=exec.fusion --implicit-check-not=exec.kernel

!first = !model.tensor<[rows=?32], f32>
!second = !model.tensor<[rows=?32 from 32], f32>

// Two chunks share a kernel, and differ in the count that it is given.
// CHECK-DAG: #[[FIRST:.*]] = #exec.live<count = "rows", limit = 32>
// CHECK-DAG: #[[SECOND:.*]] = #exec.live<count = "rows", limit = 32, start = 32>
// CHECK: exec.kernel @exp ["rows"]
// CHECK: func @chunks_share_a_kernel
// CHECK-NEXT: exec.dispatch @exp(%{{.*}}) [#[[FIRST]]]
// CHECK-NEXT: exec.dispatch @exp(%{{.*}}) [#[[SECOND]]]
func.func @chunks_share_a_kernel(%first: !first, %second: !second) -> (!first, !second) {
  %0 = exec.fusion(%first) {
  ^bb0(%v0: !first):
    %v1 = model.exp %v0 : !first
    model.yield %v1 : !first
  } : (!first) -> !first
  %1 = exec.fusion(%second) {
  ^bb0(%v0: !second):
    %v1 = model.exp %v0 : !second
    model.yield %v1 : !second
  } : (!second) -> !second
  return %0, %1 : !first, !second
}

// -----

!a = !model.tensor<[a=4], f32>
!b = !model.tensor<[b=6], f32>

// CHECK: exec.kernel @exp []
// CHECK: exec.kernel @exp_2 []
// CHECK: func @another_type_needs_another_kernel
// CHECK-NEXT: exec.dispatch @exp(
// CHECK-NEXT: exec.dispatch @exp_2(
func.func @another_type_needs_another_kernel(%x: !a, %y: !b) -> (!a, !b) {
  %0 = exec.fusion(%x) {
  ^bb0(%v0: !a):
    %v1 = model.exp %v0 : !a
    model.yield %v1 : !a
  } : (!a) -> !a
  %1 = exec.fusion(%y) {
  ^bb0(%v0: !b):
    %v1 = model.exp %v0 : !b
    model.yield %v1 : !b
  } : (!b) -> !b
  return %0, %1 : !a, !b
}

// -----

!a = !model.tensor<[a=4], f32>

// CHECK: exec.kernel @tanh_neg []
// CHECK: func @the_most_telling_op_comes_first_in_the_name
func.func @the_most_telling_op_comes_first_in_the_name(%x: !a) -> !a {
  %0 = exec.fusion(%x) {
  ^bb0(%v0: !a):
    %v1 = model.neg %v0 : !a
    %v2 = model.tanh %v1 : !a
    model.yield %v2 : !a
  } : (!a) -> !a
  return %0 : !a
}
