// RUN: ftc-opt %s --cuda-emit-kernels | FileCheck %s

!tokens = !model.tensor<[tokens=?128], f32>
!tokens_a = !model.tensor<[tokens=?128, a=400], f32>
!tokens_b = !model.tensor<[tokens=?128, b=256], f32>
!tokens_b_half = !model.tensor<[tokens=?128, b=256], bf16>
!tokens_odd = !model.tensor<[tokens=?128, odd=37], f32>
!parts_b = !model.tensor<[parts=1024, b=256], f32>
!b = !model.tensor<[b=256], f32>

// A block takes a row. Its sum reaches all threads through shared memory, and
// the padding is cleared last.
// CHECK-LABEL: func @softmax(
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
exec.kernel @softmax ["tokens"] {
^bb0(%x: !tokens_a):
  %weights = model.exp %x : !tokens_a
  %total = model.sum %weights : (!tokens_a) -> !tokens
  %y = model.div %weights, %total : (!tokens_a, !tokens) -> !tokens_a
  model.yield %y : !tokens_a
}

// An access is 16 bytes of the narrowest type. Each thread has one to make, so
// a row needs no loop, test or barrier.
// CHECK-LABEL: func @narrow(
// CHECK-SAME: threads = 32 : i64
// CHECK: scf.for
// CHECK-NOT: {{scf\.|gpu.barrier}}
// CHECK: vector.store {{.*}} vector<8xbf16>
exec.kernel @narrow ["tokens"] {
^bb0(%x: !tokens_b):
  %y = model.cast %x : (!tokens_b) -> !tokens_b_half
  model.yield %y : !tokens_b_half
}

// Rows of an odd length are not aligned.
// CHECK-LABEL: func @odd(
// CHECK-NOT: vector.
// CHECK: return
exec.kernel @odd ["tokens"] {
^bb0(%x: !tokens_odd):
  %y = model.exp %x : !tokens_odd
  model.yield %y : !tokens_odd
}

// Blocks share out the columns, and a warp shares each sum.
// CHECK-LABEL: func @columns(
// CHECK-SAME: blocks = 8 : i64
// CHECK: gpu.subgroup_reduce add {{.*}} cluster(size = 32)
exec.kernel @columns [] {
^bb0(%x: !parts_b):
  %y = model.sum %x : (!parts_b) -> !b
  model.yield %y : !b
}

// A partial sum stays in registers, and reaches memory after the last row.
// CHECK-LABEL: func @partial(
// CHECK-SAME: resident_threads = 1024
// CHECK: %[[SUM:.*]] = memref.alloca() {{.*}} : memref<4xf32>
// CHECK: scf.for
// CHECK-NOT: vector.store {{.*}}, %arg3
// CHECK:   vector.store {{.*}}, %[[SUM]]
// CHECK: vector.load %[[SUM]]
// CHECK: vector.store {{.*}}, %arg3
exec.kernel @partial ["tokens"] {
^bb0(%x: !tokens_b):
  %y = exec.partial_sum %x : (!tokens_b) -> !parts_b
  model.yield %y : !parts_b
}

// The second sweep of a long row starts from its last vector.
!tokens_vocab = !model.tensor<[tokens=?128, vocab=65536], f32>
// CHECK-LABEL: func @long_rows(
// CHECK-SAME: cuda.threads = 1024
// CHECK-NOT: arith.subi
// CHECK: gpu.all_reduce add
// CHECK: arith.subi %c16383
// CHECK: vector.store
exec.kernel @long_rows ["tokens"] {
^bb0(%x: !tokens_vocab):
  %total = model.sum %x : (!tokens_vocab) -> !tokens
  %y = model.div %x, %total : (!tokens_vocab, !tokens) -> !tokens_vocab
  model.yield %y : !tokens_vocab
}
