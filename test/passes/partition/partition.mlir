// RUN: ftc-opt %s --sharding-partition --split-input-file | FileCheck %s

!w = !model.tensor<[a=7], f32>
!double = !model.tensor<[], f64>

// Under ZeRO 3 a rank holds a third of the rows, and gathers the rest.
// CHECK-LABEL: module @stage_3_gathers_the_weights
module @stage_3_gathers_the_weights {
  model.variable parameter @w : !w = constant 1.0
  model.variable gradient @"gradient/w" : !w
  sharding.mesh ranks 3 zero 3 bucket 1

  // CHECK: parameter @w {{.*}}whole_rows = 7
  // CHECK: gradient @"gradient/w" {{.*}}whole_rows = 7
  // CHECK: sharding.all_gather
  // CHECK: sharding.unreduce
  // CHECK: %[[SUM:.*]] = sharding.reduce_scatter %
  // CHECK-NEXT: model.write @"gradient/w" = %[[SUM]]
  func.func @accumulate() {
    %w = model.read @w : !w
    %before = model.read @"gradient/w" : !w
    %after = model.add %before, %w : (!w, !w) -> !w
    model.write @"gradient/w" = %after : !w
    return
  }

  func.func private @rule(%w: !w, %g: !w) -> !w {
    return %g : !w
  }

  func.func @update(%scale: !double) {
    optimizer.apply @rule to @w slots [] scale %scale : !double
    return
  }
}

// -----

!w = !model.tensor<[a=7], f32>
!double = !model.tensor<[], f64>

// CHECK-LABEL: module @stage_2_keeps_whole_weights
module @stage_2_keeps_whole_weights {
  model.variable parameter @w : !w = constant 1.0
  model.variable gradient @"gradient/w" : !w
  sharding.mesh ranks 3 zero 2 bucket 1

  // CHECK: model.read @"whole/w"
  // CHECK: sharding.reduce_scatter %
  // CHECK: func @gather
  // CHECK: sharding.all_gather
  // CHECK: model.write @"whole/w"
  func.func @accumulate() {
    %w = model.read @w : !w
    %before = model.read @"gradient/w" : !w
    %after = model.add %before, %w : (!w, !w) -> !w
    model.write @"gradient/w" = %after : !w
    return
  }

  func.func private @rule(%w: !w, %g: !w) -> !w {
    return %g : !w
  }

  func.func @update(%scale: !double) {
    optimizer.apply @rule to @w slots [] scale %scale : !double
    return
  }
}

// -----

!w = !model.tensor<[a=7], f32>
!double = !model.tensor<[], f64>

// CHECK-LABEL: module @stage_1_reduces_once_a_step
module @stage_1_reduces_once_a_step {
  model.variable parameter @w : !w = constant 1.0
  model.variable gradient @"gradient/w" : !w
  sharding.mesh ranks 3 zero 1 bucket 1

  // CHECK: model.read @"partial/w"
  // CHECK: %[[SUM:.*]] = sharding.reduce_scatter last %[[PARTIAL:[^ ]*]]
  // CHECK-NEXT: model.write @"partial/w" = %[[PARTIAL]]
  // CHECK-NEXT: model.write @"gradient/w" = %[[SUM]]
  // CHECK: func @update
  // CHECK: model.write @"partial/w"
  func.func @accumulate() {
    %w = model.read @w : !w
    %before = model.read @"gradient/w" : !w
    %after = model.add %before, %w : (!w, !w) -> !w
    model.write @"gradient/w" = %after : !w
    return
  }

  func.func private @rule(%w: !w, %g: !w) -> !w {
    return %g : !w
  }

  func.func @update(%scale: !double) {
    optimizer.apply @rule to @w slots [] scale %scale : !double
    return
  }
}

// -----

!w = !model.tensor<[a=7], f32>
!double = !model.tensor<[], f64>

// CHECK-LABEL: module @stage_0_splits_nothing
module @stage_0_splits_nothing {
  model.variable parameter @w : !w = constant 1.0
  model.variable gradient @"gradient/w" : !w
  sharding.mesh ranks 3 zero 0 bucket 1

  // CHECK-NOT: whole_rows
  // CHECK: %[[SUM:.*]] = sharding.all_reduce last
  // CHECK-NEXT: model.write @"gradient/w" = %[[SUM]]
  func.func @accumulate() {
    %w = model.read @w : !w
    %before = model.read @"gradient/w" : !w
    %after = model.add %before, %w : (!w, !w) -> !w
    model.write @"gradient/w" = %after : !w
    return
  }

  func.func private @rule(%w: !w, %g: !w) -> !w {
    return %g : !w
  }

  func.func @update(%scale: !double) {
    optimizer.apply @rule to @w slots [] scale %scale : !double
    return
  }
}

// -----

!w = !model.tensor<[a=7], f32>
!scalar = !model.tensor<[], f32>
!double = !model.tensor<[], f64>

// CHECK-LABEL: module @a_sum_leaves_out_the_spare_rows
module @a_sum_leaves_out_the_spare_rows {
  model.variable parameter @w : !w = constant 1.0
  model.variable gradient @"gradient/w" : !w
  sharding.mesh ranks 3 zero 3 bucket 1

  // CHECK: model.read @"step/rank"
  // CHECK: %[[KEPT:.*]] = model.select
  // CHECK-NEXT: %[[PART:.*]] = model.sum %[[KEPT]]
  // CHECK-NEXT: %[[TOTAL:.*]] = sharding.all_reduce %[[PART]]
  // CHECK-NEXT: model.sub %{{.*}}, %[[TOTAL]]
  func.func private @rule(%w: !w, %g: !w) -> !w {
    %total = model.sum %g : (!w) -> !scalar
    %new = model.sub %w, %total : (!w, !scalar) -> !w
    return %new : !w
  }

  func.func @update(%scale: !double) {
    optimizer.apply @rule to @w slots [] scale %scale : !double
    return
  }
}

// -----

!w = !model.tensor<[a=7], f32>
!scalar = !model.tensor<[], f32>
!double = !model.tensor<[], f64>

// CHECK-LABEL: module @a_maximum_is_taken_over_all_ranks
module @a_maximum_is_taken_over_all_ranks {
  model.variable parameter @w : !w = constant 1.0
  model.variable gradient @"gradient/w" : !w
  sharding.mesh ranks 3 zero 3 bucket 1

  // CHECK: model.constant 0xFFF0000000000000
  // CHECK: %[[PART:.*]] = model.max
  // CHECK-NEXT: sharding.all_max %[[PART]]
  func.func private @rule(%w: !w, %g: !w) -> !w {
    %total = model.max %g : (!w) -> !scalar
    %new = model.sub %w, %total : (!w, !scalar) -> !w
    return %new : !w
  }

  func.func @update(%scale: !double) {
    optimizer.apply @rule to @w slots [] scale %scale : !double
    return
  }
}

// -----

!w = !model.tensor<[a=7], f32>
!double = !model.tensor<[], f64>

// CHECK-LABEL: module @a_rule_that_mixes_rows_keeps_them_whole
module @a_rule_that_mixes_rows_keeps_them_whole {
  model.variable parameter @w : !w = constant 1.0
  model.variable gradient @"gradient/w" : !w
  sharding.mesh ranks 3 zero 3 bucket 1

  // CHECK-NOT: whole_rows
  // CHECK: func @update
  func.func private @rule(%w: !w, %g: !w) -> !w {
    %new = model.flip %g along "a" : (!w) -> !w
    return %new : !w
  }

  func.func @update(%scale: !double) {
    optimizer.apply @rule to @w slots [] scale %scale : !double
    return
  }
}

// -----

!double = !model.tensor<[], f64>

// CHECK-LABEL: module @metrics_are_summed_over_the_ranks
module @metrics_are_summed_over_the_ranks {
  model.variable metric @"metric/loss" : !double
  sharding.mesh ranks 3 zero 0 bucket 1

  // CHECK: func @combine
  // CHECK: %[[SUM:.*]] = sharding.all_reduce
  // CHECK-NEXT: model.write @"metric/loss" = %[[SUM]]
  func.func @accumulate() {
    %loss = model.constant 1.0 : !double
    model.write @"metric/loss" = %loss : !double
    return
  }

  func.func @update() {
    return
  }
}

// -----

!w = !model.tensor<[a=7], f32>
!double = !model.tensor<[], f64>

// CHECK-LABEL: module @one_rank_changes_nothing
module @one_rank_changes_nothing {
  model.variable parameter @w : !w = constant 1.0
  model.variable gradient @"gradient/w" : !w
  sharding.mesh ranks 1 zero 3 bucket 1

  // CHECK-NOT: {{whole_rows|sharding.(all|reduce)}}
  // CHECK: func @update
  func.func @accumulate() {
    %w = model.read @w : !w
    %before = model.read @"gradient/w" : !w
    %after = model.add %before, %w : (!w, !w) -> !w
    model.write @"gradient/w" = %after : !w
    return
  }

  func.func private @rule(%w: !w, %g: !w) -> !w {
    return %g : !w
  }

  func.func @update(%scale: !double) {
    optimizer.apply @rule to @w slots [] scale %scale : !double
    return
  }
}
