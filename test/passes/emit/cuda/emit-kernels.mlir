// RUN: ftc-opt %s --cuda-emit-kernels --split-input-file | FileCheck %s

!tokens_b = !model.tensor<[tokens=?128, b=256], f32>
!tokens_b_half = !model.tensor<[tokens=?128, b=256], bf16>

// An access is 16 bytes of the narrowest type. Each thread has one to make, so
// a row needs no loop, test or barrier.
// CHECK-LABEL: func @a_thread_moves_16_bytes(
// CHECK-SAME: threads = 32 : i64
// CHECK: scf.for
// CHECK-NOT: {{scf\.|gpu.barrier}}
// CHECK: vector.store {{.*}} vector<8xbf16>
exec.kernel @a_thread_moves_16_bytes ["tokens"] {
^bb0(%x: !tokens_b):
  %y = model.cast %x : (!tokens_b) -> !tokens_b_half
  model.yield %y : !tokens_b_half
}

// -----

!tokens_a = !model.tensor<[tokens=?128, a=400], f32>
!tokens = !model.tensor<[tokens=?128], f32>

// A block takes a row. Its sum reaches all threads through shared memory, and
// the padding is cleared last.
// CHECK-LABEL: func @a_block_takes_a_row(
// CHECK-SAME: blocks = 128 : i64, {{.*}}threads = 128 : i64
// CHECK: %[[SUM:.*]] = memref.alloca() {{.*}} : memref<1xf32, 3>
// CHECK: scf.for
// CHECK:   math.exp %{{.*}} : vector<4xf32>
// CHECK:   gpu.all_reduce add
// CHECK:   memref.store %{{.*}}, %[[SUM]]
// CHECK:   gpu.barrier
// CHECK-NOT: scf.for
// CHECK:   memref.load %[[SUM]]
// CHECK:   vector.store
// CHECK:   gpu.barrier
// CHECK: scf.for
// CHECK:   vector.store
exec.kernel @a_block_takes_a_row ["tokens"] {
^bb0(%x: !tokens_a):
  %weights = model.exp %x : !tokens_a
  %total = model.sum %weights : (!tokens_a) -> !tokens
  %y = model.div %weights, %total : (!tokens_a, !tokens) -> !tokens_a
  model.yield %y : !tokens_a
}

// -----

!tokens_odd = !model.tensor<[tokens=?128, odd=37], f32>

// Rows of an odd length are not aligned.
// CHECK-LABEL: func @an_odd_row_has_no_vectors(
// CHECK-NOT: vector.
// CHECK: return
exec.kernel @an_odd_row_has_no_vectors ["tokens"] {
^bb0(%x: !tokens_odd):
  %y = model.exp %x : !tokens_odd
  model.yield %y : !tokens_odd
}

// -----

!parts_b = !model.tensor<[parts=1024, b=256], f32>
!b = !model.tensor<[b=256], f32>

// Blocks share out the columns, and a warp shares each sum.
// CHECK-LABEL: func @blocks_share_out_columns(
// CHECK-SAME: blocks = 8 : i64
// CHECK: gpu.subgroup_reduce add {{.*}} cluster(size = 32)
exec.kernel @blocks_share_out_columns [] {
^bb0(%x: !parts_b):
  %y = model.sum %x : (!parts_b) -> !b
  model.yield %y : !b
}

// -----

!tokens_b = !model.tensor<[tokens=?128, b=256], f32>
!parts_b = !model.tensor<[parts=1024, b=256], f32>

// A partial sum stays in registers, and reaches memory after the last row.
// CHECK-LABEL: func @a_partial_sum_stays_in_registers(
// CHECK-SAME: resident_threads = 1024
// CHECK: %[[SUM:.*]] = memref.alloca() {{.*}} : memref<4xf32>
// CHECK: scf.for
// CHECK-NOT: vector.store {{.*}}, %arg3
// CHECK:   vector.store {{.*}}, %[[SUM]]
// CHECK: vector.load %[[SUM]]
// CHECK: vector.store {{.*}}, %arg3
exec.kernel @a_partial_sum_stays_in_registers ["tokens"] {
^bb0(%x: !tokens_b):
  %y = exec.partial_sum %x : (!tokens_b) -> !parts_b
  model.yield %y : !parts_b
}

// -----

!tokens_vocab = !model.tensor<[tokens=?128, vocab=65536], f32>
!tokens = !model.tensor<[tokens=?128], f32>

// The second sweep of a long row starts from its last vector.
// CHECK-LABEL: func @a_long_row_is_swept_back(
// CHECK-SAME: cuda.threads = 1024
// CHECK-NOT: arith.subi
// CHECK: gpu.all_reduce add
// CHECK: arith.subi %c16383
// CHECK: vector.store
exec.kernel @a_long_row_is_swept_back ["tokens"] {
^bb0(%x: !tokens_vocab):
  %total = model.sum %x : (!tokens_vocab) -> !tokens
  %y = model.div %x, %total : (!tokens_vocab, !tokens) -> !tokens_vocab
  model.yield %y : !tokens_vocab
}

// -----

!b = !model.tensor<[b=256], f32>
!tokens = !model.tensor<[tokens=?128], f32>
!ids = !model.tensor<[tokens=?128], i32>

// CHECK-LABEL: exec.kernel @a_scatter_is_left_to_the_prelude
// CHECK-NOT: func.func
exec.kernel @a_scatter_is_left_to_the_prelude ["tokens"] {
^bb0(%base: !b, %x: !tokens, %ids: !ids):
  %y = model.scatter_add %base, %x, %ids along "b" : (!b, !tokens, !ids) -> !b
  model.yield %y : !b
}

// -----

!a_b = !model.tensor<[a=5, b=128], f32>

// CHECK-LABEL: func @each_lane_takes_a_line(
// CHECK-SAME: blocks = 1 : i64, {{.*}}threads = 32 : i64
// CHECK: scf.for {{.*}} -> (vector<4xf32>)
// CHECK:   vector.store
exec.kernel @each_lane_takes_a_line [] {
^bb0(%x: !a_b):
  %y = model.cumsum %x along "a" {reverse = false} : (!a_b) -> !a_b
  model.yield %y : !a_b
}
