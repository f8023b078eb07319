// RUN: ftc-opt %s --exec-outline-kernels | FileCheck %s --implicit-check-not=exec.fusion --implicit-check-not=exec.kernel

!first = !model.tensor<[rows=?32], f32>
!second = !model.tensor<[rows=?32 from 32], f32>
!a = !model.tensor<[a=4], f32>

// CHECK-DAG: #[[FIRST:.*]] = #exec.live<count = "rows", limit = 32>
// CHECK-DAG: #[[SECOND:.*]] = #exec.live<count = "rows", limit = 32, start = 32>

// Two chunks share a kernel, and differ in the count that it is given. The same
// op on another type needs a kernel of its own.
// CHECK: exec.kernel @exp ["rows"]
// CHECK: exec.kernel @exp_2 []
// CHECK: func @step
// CHECK-NEXT: exec.dispatch @exp(%{{.*}}) [#[[FIRST]]]
// CHECK-NEXT: exec.dispatch @exp(%{{.*}}) [#[[SECOND]]]
// CHECK-NEXT: exec.dispatch @exp_2(%{{.*}}) []
func.func @step(%first: !first, %second: !second, %other: !a) -> (!first, !second, !a) {
  %0 = exec.fusion(%first) {
  ^bb0(%x: !first):
    %y = model.exp %x : !first
    model.yield %y : !first
  } : (!first) -> !first
  %1 = exec.fusion(%second) {
  ^bb0(%x: !second):
    %y = model.exp %x : !second
    model.yield %y : !second
  } : (!second) -> !second
  %2 = exec.fusion(%other) {
  ^bb0(%x: !a):
    %y = model.exp %x : !a
    model.yield %y : !a
  } : (!a) -> !a
  return %0, %1, %2 : !first, !second, !a
}
