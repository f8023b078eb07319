// DEFINE: %{at} = ftc-opt %s --patterns %S/Inputs/natives.pdll --run-extensions=hook
// RUN: %{at}=before-differentiate 2> %t | FileCheck %s --check-prefixes=CHECK,FIRST
// RUN: FileCheck %s --check-prefix=SAID < %t
// RUN: %{at}=after-differentiate | FileCheck %s --check-prefixes=CHECK,SECOND
// RUN: %{at}=before-fuse | FileCheck %s --check-prefixes=CHECK,THIRD

// SAID:      note: Factor ({{.*}}natives.pdll:6) fired 1 time at before-differentiate
// SAID-NEXT: note: Reassociate ({{.*}}) fired 1 time at before-differentiate
// SAID-NEXT: note: Quarter ({{.*}}) fired 2 times at before-differentiate
// SAID-NEXT: warning: Widen ({{.*}}) never fired
// SAID-NEXT: warning: Stage ({{.*}}) never fired

!x = !model.tensor<[tokens=?8, embed=4], f32>
!rows = !model.tensor<[tokens=?8], f32>
!one = !model.tensor<[], f32>
!a = !model.tensor<[embed=4, hidden=16], f32>
!b = !model.tensor<[hidden=16, out=2], f32>
!hidden = !model.tensor<[tokens=?8, hidden=16], f32>
!out = !model.tensor<[tokens=?8, out=2], f32>

// CHECK-LABEL: @factor(
// CHECK-NEXT: %[[SUM:.*]] = model.sum %arg0
// CHECK-NEXT: model.mul %[[SUM]], %arg1
func.func @factor(%x: !x, %c: !rows) -> !rows {
  %0 = model.mul %x, %c : (!x, !rows) -> !x
  %1 = model.sum %0 : (!x) -> !rows
  return %1 : !rows
}

// One product has two uses, and the other's factor varies along the sum.
// CHECK-LABEL: @no_factor(
// CHECK-NOT: model.sum %arg
func.func @no_factor(%x: !x, %c: !rows) -> (!x, !rows, !rows) {
  %0 = model.mul %x, %c : (!x, !rows) -> !x
  %1 = model.sum %0 : (!x) -> !rows
  %2 = model.mul %x, %x : (!x, !x) -> !x
  %3 = model.sum %2 : (!x) -> !rows
  return %0, %1, %3 : !x, !rows, !rows
}

// CHECK-LABEL: @reassociate(
// CHECK-NEXT: %[[BOTH:.*]] = model.dot %arg1, %arg2 {{.*}} -> !embed_out
// CHECK-NEXT: model.dot %arg0, %[[BOTH]]
func.func @reassociate(%x: !x, %a: !a, %b: !b) -> !out {
  %0 = model.dot %x, %a : (!x, !a) -> !hidden
  %1 = model.dot %0, %b : (!hidden, !b) -> !out
  return %1 : !out
}

// CHECK-LABEL: @quarter(
// FIRST: model.constant 2.500000e-01
// FIRST-COUNT-2: model.mul
// FIRST-NEXT: model.div
// SECOND-COUNT-3: model.div
// THIRD-COUNT-3: model.div
func.func @quarter(%x: !x) -> !x {
  %four = model.constant 4.0 : !one
  %five = model.constant 5.0 : !one
  %0 = model.div %x, %four : (!x, !one) -> !x
  %1 = model.div %0, %four : (!x, !one) -> !x
  %2 = model.div %1, %five : (!x, !one) -> !x
  return %2 : !x
}

// CHECK-LABEL: @widen(
// FIRST-NEXT: model.exp
// SECOND-NEXT: model.cast {{.*}}_double
// THIRD-NEXT: model.exp
func.func @widen(%x: !x) -> !x {
  %0 = model.exp %x : !x
  return %0 : !x
}

// CHECK-LABEL: @stage(
// FIRST-NEXT: model.max {{.*}} -> !scalar
// THIRD-NEXT: model.max {{.*}} -> !tokens
func.func @stage(%x: !x) -> !one {
  %0 = model.max %x : (!x) -> !one
  return %0 : !one
}
