// RUN: ftc-opt %s --sharding-schedule --split-input-file | FileCheck %s

!shard = !model.tensor<[a=4], f32>
!whole = !model.tensor<[a=8], f32>

// A layer's weights arrive while the one before it runs.
// CHECK-LABEL: module @weights_arrive_a_bucket_early
module @weights_arrive_a_bucket_early {
  sharding.mesh ranks 2 zero 3 bucket 32
  model.variable state @w0 : !shard
  model.variable state @w1 : !shard
  model.variable state @w2 : !shard

  // CHECK-COUNT-2: sharding.all_gather
  // CHECK-NEXT: model.mul
  // CHECK-NEXT: model.read @w2
  // CHECK-NEXT: sharding.all_gather
  // CHECK-NEXT: model.mul
  // CHECK-NEXT: model.mul
  func.func @step(%x0: !whole) -> !whole {
    %s0 = model.read @w0 : !shard
    %w0 = sharding.all_gather %s0 : (!shard) -> !whole
    %s1 = model.read @w1 : !shard
    %w1 = sharding.all_gather %s1 : (!shard) -> !whole
    %s2 = model.read @w2 : !shard
    %w2 = sharding.all_gather %s2 : (!shard) -> !whole
    %x1 = model.mul %x0, %w0 : (!whole, !whole) -> !whole
    %x2 = model.mul %x1, %w1 : (!whole, !whole) -> !whole
    %x3 = model.mul %x2, %w2 : (!whole, !whole) -> !whole
    return %x3 : !whole
  }
}

// -----

!shard = !model.tensor<[a=4], f32>
!whole = !model.tensor<[a=8], f32>

// CHECK-LABEL: module @small_weights_share_a_gather
module @small_weights_share_a_gather {
  sharding.mesh ranks 2 zero 3 bucket 1024
  model.variable state @w0 : !shard
  model.variable state @w1 : !shard

  // CHECK: :2 = sharding.all_gather
  // CHECK-NOT: sharding.all_gather
  // CHECK: return
  func.func @step(%x0: !whole) -> !whole {
    %s0 = model.read @w0 : !shard
    %w0 = sharding.all_gather %s0 : (!shard) -> !whole
    %s1 = model.read @w1 : !shard
    %w1 = sharding.all_gather %s1 : (!shard) -> !whole
    %x1 = model.mul %x0, %w0 : (!whole, !whole) -> !whole
    %x2 = model.mul %x1, %w1 : (!whole, !whole) -> !whole
    return %x2 : !whole
  }
}

// -----

!shard = !model.tensor<[a=4], f32>
!whole = !model.tensor<[a=8], f32>

// CHECK-LABEL: module @a_weight_is_gathered_again_for_a_late_use
module @a_weight_is_gathered_again_for_a_late_use {
  sharding.mesh ranks 2 zero 3 bucket 32
  model.variable state @w0 : !shard
  model.variable state @w1 : !shard
  model.variable state @w2 : !shard

  // CHECK: model.read @w0
  // CHECK: model.read @w2
  // CHECK: model.read @w0
  // CHECK-NEXT: sharding.all_gather
  func.func @step(%x0: !whole) -> !whole {
    %s0 = model.read @w0 : !shard
    %w0 = sharding.all_gather %s0 : (!shard) -> !whole
    %s1 = model.read @w1 : !shard
    %w1 = sharding.all_gather %s1 : (!shard) -> !whole
    %s2 = model.read @w2 : !shard
    %w2 = sharding.all_gather %s2 : (!shard) -> !whole
    %x1 = model.mul %x0, %w0 : (!whole, !whole) -> !whole
    %x2 = model.mul %x1, %w1 : (!whole, !whole) -> !whole
    %x3 = model.mul %x2, %w2 : (!whole, !whole) -> !whole
    %x4 = model.mul %x3, %w0 : (!whole, !whole) -> !whole
    return %x4 : !whole
  }
}

// -----

!shard = !model.tensor<[a=4], f32>
!whole = !model.tensor<[a=8], f32>

// CHECK-LABEL: module @a_gradient_is_sent_while_the_next_is_computed
module @a_gradient_is_sent_while_the_next_is_computed {
  sharding.mesh ranks 2 zero 3 bucket 32
  model.variable gradient @g0 : !shard
  model.variable gradient @g1 : !shard

  // CHECK: model.exp
  // CHECK-NEXT: sharding.reduce_scatter
  // CHECK-NEXT: model.tanh
  // CHECK-NEXT: sharding.reduce_scatter
  // CHECK-NEXT: model.write @g0
  // CHECK-NEXT: model.write @g1
  func.func @step(%x: !whole) {
    %first = model.exp %x : !whole
    %second = model.tanh %x : !whole
    %s0 = sharding.reduce_scatter %first : (!whole) -> !shard
    model.write @g0 = %s0 : !shard
    %s1 = sharding.reduce_scatter %second : (!whole) -> !shard
    model.write @g1 = %s1 : !shard
    return
  }
}

// -----

!shard = !model.tensor<[a=4], f32>
!whole = !model.tensor<[a=8], f32>

// CHECK-LABEL: module @small_gradients_share_a_reduction
module @small_gradients_share_a_reduction {
  sharding.mesh ranks 2 zero 3 bucket 1024
  model.variable gradient @g0 : !shard
  model.variable gradient @g1 : !shard

  // CHECK: model.tanh
  // CHECK-NEXT: :2 = sharding.reduce_scatter
  func.func @step(%x: !whole) {
    %first = model.exp %x : !whole
    %second = model.tanh %x : !whole
    %s0 = sharding.reduce_scatter %first : (!whole) -> !shard
    model.write @g0 = %s0 : !shard
    %s1 = sharding.reduce_scatter %second : (!whole) -> !shard
    model.write @g1 = %s1 : !shard
    return
  }
}
