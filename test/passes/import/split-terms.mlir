// RUN: ftc-opt %s --loss-split-terms --split-input-file --verify-diagnostics | FileCheck %s

!scalar = !model.tensor<[], f32>
!rows = !model.tensor<[rows=?], f32>

// A scaled sum over the batch already adds up over passes.
// CHECK-LABEL: func @mean
// CHECK-NEXT: model.sum
// CHECK-NEXT: loss.total "rows"
// CHECK-NEXT: %[[MEAN:.*]] = model.div
// CHECK-NEXT: loss.minimize %[[MEAN]]
func.func @mean(%each: !rows) {
  %sum = model.sum %each : (!rows) -> !scalar
  %count = loss.total "rows" : !scalar
  %mean = model.div %sum, %count : (!scalar, !scalar) -> !scalar
  loss.minimize %mean : !scalar
  return
}

// A term that doesn't depend on the batch would be counted once a pass.
// CHECK-LABEL: func @penalized
// CHECK-SAME: %[[PENALTY:[^ ]*]]: !scalar
// CHECK: %[[SUM:.*]] = model.sum %{{.*}} : (!rows)
// CHECK-DAG: %[[HERE:.*]] = model.sum %{{.*}} : (!examples_double)
// CHECK-DAG: %[[ALL:.*]] = loss.total "examples"
// CHECK: %[[RATIO:.*]] = model.div %[[HERE]], %[[ALL]]
// CHECK: %[[SHARE:.*]] = model.cast %[[RATIO]]
// CHECK: %[[PART:.*]] = model.mul %[[PENALTY]], %[[SHARE]]
// CHECK: %[[LOSS:.*]] = model.add %[[SUM]], %[[PART]]
// CHECK-NEXT: loss.minimize %[[LOSS]]
// CHECK: %[[REPORTED:.*]] = model.mul %[[PENALTY]]
// CHECK-NEXT: loss.report "penalty" = %[[REPORTED]]
func.func @penalized(%each: !rows, %penalty: !scalar) {
  %sum = model.sum %each : (!rows) -> !scalar
  %loss = model.add %sum, %penalty : (!scalar, !scalar) -> !scalar
  loss.minimize %loss : !scalar
  loss.report "penalty" = %penalty : !scalar
  return
}

// -----

!scalar = !model.tensor<[], f32>
!rows = !model.tensor<[rows=?], f32>

func.func @root_of_a_sum_from_a_block(%each: !rows) {
  %sum = model.block "layer" {
    %0 = model.sum %each : (!rows) -> !scalar
    model.yield %0 : !scalar
  } : !scalar
  // expected-error @below {{this 'sqrt' needs the whole batch at once}}
  %root = model.sqrt %sum : !scalar
  return
}

// -----

!scalar = !model.tensor<[], f32>
!rows = !model.tensor<[rows=?], f32>

func.func @product_of_sums(%each: !rows) {
  %sum = model.sum %each : (!rows) -> !scalar
  // expected-error @below {{this 'mul' needs the whole batch at once}}
  %square = model.mul %sum, %sum : (!scalar, !scalar) -> !scalar
  return
}

// -----

!scalar = !model.tensor<[], f32>
!rows = !model.tensor<[rows=?], f32>

func.func @sum_returns_to_the_rows(%each: !rows) {
  %sum = model.sum %each : (!rows) -> !scalar
  // expected-error @below {{this 'sub' needs the whole batch at once}}
  %centered = model.sub %each, %sum : (!rows, !scalar) -> !rows
  return
}

// -----

!scalar = !model.tensor<[], f32>
!rows = !model.tensor<[rows=?], f32>

func.func @maximum_over_the_batch(%each: !rows) {
  // expected-error @below {{this 'max' needs the whole batch at once}}
  %worst = model.max %each : (!rows) -> !scalar
  return
}
