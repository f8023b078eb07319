// RUN: ftc-opt %s --cpu-emit-kernels=vector-bits=256 --split-input-file --verify-diagnostics | FileCheck %s -DLANES=8
// RUN: ftc-opt %s --cpu-emit-kernels=vector-bits=512 --split-input-file --verify-diagnostics | FileCheck %s -DLANES=16

!tokens_embed = !model.tensor<[tokens=?64, embed=32], f32>

// A work item takes its share of the rows, and each row in vectors.
// CHECK-LABEL: func @kernel.whole_vectors_need_no_mask(
// CHECK-NOT: vector.create_mask
// CHECK: math.exp %{{.*}} : vector<[[LANES]]xf32>
// CHECK: vector.store
exec.kernel @whole_vectors_need_no_mask ["tokens"] {
^bb0(%x: !tokens_embed):
  %y = model.exp %x : !tokens_embed
  model.yield %y : !tokens_embed
}

// -----

!tokens_a = !model.tensor<[tokens=?128, a=37], f32>
!tokens = !model.tensor<[tokens=?128], f32>

// For each row: a loop that sums whole vectors, one sum across the lanes, and a
// loop that divides. The end of the row is masked.
// CHECK-LABEL: func @kernel.a_softmax_has_two_stages(
// CHECK: scf.for
// CHECK:   scf.for {{.*}} -> (vector<[[LANES]]xf32>)
// CHECK:     math.exp %{{.*}} : vector<[[LANES]]xf32>
// CHECK:   vector.reduction <add>
// CHECK:   scf.for
// CHECK:     arith.divf {{.*}} : vector<[[LANES]]xf32>
// CHECK:   vector.maskedstore
exec.kernel @a_softmax_has_two_stages ["tokens"] {
^bb0(%x: !tokens_a):
  %weights = model.exp %x : !tokens_a
  %total = model.sum %weights : (!tokens_a) -> !tokens
  %y = model.div %weights, %total : (!tokens_a, !tokens) -> !tokens_a
  model.yield %y : !tokens_a
}

// -----

!b_a = !model.tensor<[b=6, a=37], f32>
!tokens_int = !model.tensor<[tokens=?128], i32>
!tokens_a = !model.tensor<[tokens=?128, a=37], f32>

// Looking up whole rows needs no gather.
// CHECK-LABEL: func @kernel.a_lookup_loads_whole_rows(
// CHECK-NOT: vector.gather
// CHECK: vector.{{(masked)?}}load {{.*}} vector<[[LANES]]xf32>
// CHECK-NOT: vector.gather
// CHECK: return
exec.kernel @a_lookup_loads_whole_rows ["tokens"] {
^bb0(%table: !b_a, %ids: !tokens_int):
  %y = model.take %table, %ids along "b" : (!b_a, !tokens_int) -> !tokens_a
  model.yield %y : !tokens_a
}

// -----

!tokens_a = !model.tensor<[tokens=?128, a=37], f32>

// CHECK-LABEL: func @kernel.a_flip_gathers(
// CHECK: arith.subi
// CHECK: vector.gather
exec.kernel @a_flip_gathers ["tokens"] {
^bb0(%x: !tokens_a):
  %y = model.flip %x along "a" : (!tokens_a) -> !tokens_a
  model.yield %y : !tokens_a
}

// -----

!tokens_a = !model.tensor<[tokens=?128, a=37], f32>
!tokens = !model.tensor<[tokens=?128], f32>

// CHECK-LABEL: func @kernel.a_maximum_starts_from_minus_infinity(
// CHECK: arith.constant 0xFF800000
// CHECK: vector.reduction <maximumf>
exec.kernel @a_maximum_starts_from_minus_infinity ["tokens"] {
^bb0(%x: !tokens_a):
  %y = model.max %x : (!tokens_a) -> !tokens
  model.yield %y : !tokens
}

// -----

!tokens_a = !model.tensor<[tokens=?128, a=37], f32>
!tokens_int = !model.tensor<[tokens=?128], i32>
!tokens = !model.tensor<[tokens=?128], f32>

// expected-error @below {{holds ops that no CPU code is for}}
exec.kernel @an_op_without_code ["tokens"] {
^bb0(%x: !tokens_a, %targets: !tokens_int):
  %y = loss.log_prob %x, %targets : (!tokens_a, !tokens_int) -> !tokens
  model.yield %y : !tokens
}

// -----

!a_b = !model.tensor<[a=5, b=128], f32>

// The leading axis is a line, so work items can't share it out.
// CHECK-LABEL: exec.kernel @each_lane_takes_a_line
// CHECK: cpu.items = 1 :
// CHECK: scf.for {{.*}} -> (vector<[[LANES]]xf32>)
// CHECK:   vector.load
// CHECK:   vector.store
exec.kernel @each_lane_takes_a_line [] {
^bb0(%x: !a_b):
  %y = model.cumsum %x along "a" {reverse = false} : (!a_b) -> !a_b
  model.yield %y : !a_b
}
