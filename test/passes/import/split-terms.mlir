// RUN: ftc-opt %s --loss-split-terms --split-input-file --verify-diagnostics | FileCheck %s

!rows = !model.tensor<[rows=?], f32>
!scalar = !model.tensor<[], f32>

// A term that doesn't depend on the batch must not count once a micro-batch.
// CHECK-LABEL: func @a_penalty_is_shared_out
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
func.func @a_penalty_is_shared_out(%each: !rows, %penalty: !scalar) {
  %sum = model.sum %each : (!rows) -> !scalar
  %loss = model.add %sum, %penalty : (!scalar, !scalar) -> !scalar
  loss.minimize %loss : !scalar
  loss.report "penalty" = %penalty : !scalar
  return
}

// -----

!rows = !model.tensor<[rows=?], f32>
!scalar = !model.tensor<[], f32>

// A scaled sum over the batch already adds up over micro-batches.
// CHECK-LABEL: func @a_mean_is_kept
// CHECK-NEXT: model.sum
// CHECK-NEXT: loss.total "rows"
// CHECK-NEXT: %[[MEAN:.*]] = model.div
// CHECK-NEXT: loss.minimize %[[MEAN]]
func.func @a_mean_is_kept(%each: !rows) {
  %sum = model.sum %each : (!rows) -> !scalar
  %count = loss.total "rows" : !scalar
  %mean = model.div %sum, %count : (!scalar, !scalar) -> !scalar
  loss.minimize %mean : !scalar
  return
}

// -----

!rows_a = !model.tensor<[rows=?, a=4], f32>
!a = !model.tensor<[a=4], f32>
!scalar = !model.tensor<[], f32>

// CHECK-LABEL: func @linear_ops_keep_a_sum_partial
// CHECK-NOT: loss.total
// CHECK: loss.minimize
func.func @linear_ops_keep_a_sum_partial(%each: !rows_a, %weights: !a) {
  %sums = model.sum %each : (!rows_a) -> !a
  %flipped = model.flip %sums along "a" : (!a) -> !a
  %product = model.dot %weights, %flipped : (!a, !a) -> !scalar
  %loss = model.neg %product : !scalar
  loss.minimize %loss : !scalar
  return
}

// -----

!scalar = !model.tensor<[], f32>

// CHECK-LABEL: func @zero_needs_no_share
// CHECK-NEXT: %[[ZERO:.*]] = model.constant
// CHECK-NEXT: loss.report "none" = %[[ZERO]]
func.func @zero_needs_no_share() {
  %zero = model.constant 0.0 : !scalar
  loss.report "none" = %zero : !scalar
  return
}

// -----

!examples_a = !model.tensor<[examples=?, a=4], f32>
!a = !model.tensor<[a=4], f32>

// CHECK-LABEL: func @a_statistic_of_the_micro_batch_may_be_used_freely
// CHECK-NEXT: %[[SUM:.*]] = model.sum
// CHECK-NEXT: model.sub %{{.*}}, %[[SUM]]
func.func @a_statistic_of_the_micro_batch_may_be_used_freely(%x: !examples_a) {
  %sum = loss.pass_sum %x : (!examples_a) -> !a
  %centered = model.sub %x, %sum : (!examples_a, !a) -> !examples_a
  return
}

// -----

!pairs = !model.tensor<[rows=?, others=? of rows], f32>
!rows = !model.tensor<[rows=?], f32>

// With a mask, this is attention written by hand.
// CHECK-LABEL: func @a_sum_over_other_rows_is_allowed
func.func @a_sum_over_other_rows_is_allowed(%x: !pairs, %seen: !rows) {
  %sum = model.sum %x : (!pairs) -> !rows
  %mean = model.div %sum, %seen : (!rows, !rows) -> !rows
  return
}

// -----

!rows = !model.tensor<[rows=?], f32>
!scalar = !model.tensor<[], f32>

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

!rows = !model.tensor<[rows=?], f32>
!scalar = !model.tensor<[], f32>

func.func @product_of_sums(%each: !rows) {
  %sum = model.sum %each : (!rows) -> !scalar
  // expected-error @below {{this 'mul' needs the whole batch at once}}
  %square = model.mul %sum, %sum : (!scalar, !scalar) -> !scalar
  return
}

// -----

!rows = !model.tensor<[rows=?], f32>
!scalar = !model.tensor<[], f32>

func.func @sum_returns_to_the_rows(%each: !rows) {
  %sum = model.sum %each : (!rows) -> !scalar
  // expected-error @below {{this 'sub' needs the whole batch at once}}
  %centered = model.sub %each, %sum : (!rows, !scalar) -> !rows
  return
}

// -----

!rows = !model.tensor<[rows=?], f32>
!scalar = !model.tensor<[], f32>

func.func @maximum_over_the_batch(%each: !rows) {
  // expected-error @below {{this 'max' needs the whole batch at once}}
  %worst = model.max %each : (!rows) -> !scalar
  return
}

// -----

!rows = !model.tensor<[rows=?], f32>
!scalar = !model.tensor<[], f32>

func.func @division_by_a_sum(%each: !rows, %x: !scalar) {
  %sum = model.sum %each : (!rows) -> !scalar
  // expected-error @below {{this 'div' needs the whole batch at once}}
  %ratio = model.div %x, %sum : (!scalar, !scalar) -> !scalar
  return
}

// -----

!rows = !model.tensor<[rows=?], f32>
!scalar = !model.tensor<[], f32>
!scalar_int = !model.tensor<[], i32>

func.func @rounding_of_a_sum(%each: !rows) {
  %sum = model.sum %each : (!rows) -> !scalar
  // expected-error @below {{this 'cast' needs the whole batch at once}}
  %whole = model.cast %sum : (!scalar) -> !scalar_int
  return
}

// -----

!pairs = !model.tensor<[rows=?, others=? of rows], f32>
!rows = !model.tensor<[rows=?], f32>
!scalar_double = !model.tensor<[], f64>
!scalar = !model.tensor<[], f32>

func.func @mean_over_other_rows(%x: !pairs) {
  %sum = model.sum %x : (!pairs) -> !rows
  %total = loss.total "rows" : !scalar_double
  %count = model.cast %total : (!scalar_double) -> !scalar
  // expected-error @below {{this 'div' needs the whole batch at once}}
  %mean = model.div %sum, %count : (!rows, !scalar) -> !rows
  return
}
