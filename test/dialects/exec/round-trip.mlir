// RUN: ftc-opt %s | ftc-opt | FileCheck %s
// RUN: ftc-opt %s --mlir-print-op-generic | ftc-opt | FileCheck %s

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!tokens_b = !model.tensor<[tokens=?64, b=6], f32>
!a_b = !model.tensor<[a=4, b=6], f32>
!parts_a = !model.tensor<[parts=64, a=4], f32>
!first = !model.tensor<[tokens=?48, a=4], f32>
!rest = !model.tensor<[tokens=?16 from 48, a=4], f32>

// A live count is printed under its name.
// CHECK-DAG: #tokens = #exec.live<count = "tokens", limit = 64>
// CHECK-DAG: #rows = #exec.live<count = "rows", limit = 16, start = 48, scale = 2>
// CHECK-DAG: ![[ALL:.*]] = !model.tensor<[tokens=?64, a=4], f32>
// CHECK-DAG: ![[FIRST:.*]] = !model.tensor<[tokens=?48, a=4], f32>
// CHECK-DAG: ![[REST:.*]] = !model.tensor<[tokens=?16 from 48, a=4], f32>
#tokens = #exec.live<count = "tokens", limit = 64>
#rows = #exec.live<count = "rows", limit = 16, start = 48, scale = 2>

// CHECK:      exec.kernel @negate ["tokens"] {
// CHECK-NEXT: ^bb0(%{{.*}}: ![[ALL]]):
exec.kernel @negate ["tokens"] {
^bb0(%x: !tokens_a):
  %0 = model.neg %x : !tokens_a
  model.yield %0 : !tokens_a
}

// CHECK:      func @on_tensors(%[[X:.*]]: ![[ALL]], %[[Y:.*]]: !tokens_b, %[[W:.*]]: !a_b)
// CHECK-NEXT: exec.fusion(%[[X]]) {
// CHECK:        exec.partial_sum %{{.*}} : (![[ALL]]) -> !parts_a
// CHECK:      } : (![[ALL]]) -> !parts_a
// CHECK-NEXT: exec.product %[[X]], %[[W]] : (![[ALL]], !a_b) -> !tokens_b
// CHECK-NEXT: exec.product %[[X]], %[[Y]], %[[W]] : (![[ALL]], !tokens_b, !a_b) -> !a_b
// CHECK-NEXT: exec.chunk %[[X]] : (![[ALL]]) -> ![[FIRST]]
// CHECK-NEXT: exec.chunk %[[X]] : (![[ALL]]) -> ![[REST]]
// CHECK-NEXT: exec.join %{{.*}}, %{{.*}} : (![[FIRST]], ![[REST]]) -> ![[ALL]]
// CHECK-NEXT: exec.dispatch @negate(%[[X]]) [#tokens] : (![[ALL]]) -> ![[ALL]]
func.func @on_tensors(%x: !tokens_a, %y: !tokens_b, %w: !a_b) {
  %parts = exec.fusion(%x) {
  ^bb0(%input: !tokens_a):
    %0 = exec.partial_sum %input : (!tokens_a) -> !parts_a
    model.yield %0 : !parts_a
  } : (!tokens_a) -> !parts_a
  %product = exec.product %x, %w : (!tokens_a, !a_b) -> !tokens_b
  %added = exec.product %x, %y, %w : (!tokens_a, !tokens_b, !a_b) -> !a_b
  %first = exec.chunk %x : (!tokens_a) -> !first
  %rest = exec.chunk %x : (!tokens_a) -> !rest
  %all = exec.join %first, %rest : (!first, !rest) -> !tokens_a
  %negated = exec.dispatch @negate(%x) [#tokens] : (!tokens_a) -> !tokens_a
  return
}

// CHECK:      exec.program @on_the_arena within 4096 {
// CHECK-NEXT:   exec.launch @negate [0, 1024] [#tokens]
// CHECK-NEXT:   exec.gemm [0, 1024, 2048] strides [4, 4, 6]
// CHECK-SAME:     {accumulate, k = 4 : i64, m = #rows, n = 6 : i64, transpose_b} : bf16 -> f32
// CHECK-NEXT:   exec.copy 96 from 2048 to 3072
exec.program @on_the_arena within 4096 {
  exec.launch @negate [0, 1024] [#tokens]
  exec.gemm [0, 1024, 2048] strides [4, 4, 6] {m = #rows, n = 6, k = 4, transpose_b, accumulate} : bf16 -> f32
  exec.copy 96 from 2048 to 3072
}
