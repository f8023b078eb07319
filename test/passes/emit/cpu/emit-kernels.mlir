// RUN: ftc-opt %s --cpu-emit-kernels=vector-bits=256 | FileCheck %s -DLANES=8
// RUN: ftc-opt %s --cpu-emit-kernels=vector-bits=512 | FileCheck %s -DLANES=16

!tokens = !model.tensor<[tokens=?128], f32>
!tokens_a = !model.tensor<[tokens=?128, a=37], f32>
!tokens_int = !model.tensor<[tokens=?128], i32>
!b_a = !model.tensor<[b=6, a=37], f32>

// For each row: a loop that sums whole vectors, one sum across the lanes, and a
// loop that divides. The end of the row is masked.
// CHECK-LABEL: func @kernel.softmax(
// CHECK: scf.for
// CHECK:   scf.for {{.*}} -> (vector<[[LANES]]xf32>)
// CHECK:     math.exp %{{.*}} : vector<[[LANES]]xf32>
// CHECK:   vector.reduction <add>
// CHECK:   scf.for
// CHECK:     arith.divf {{.*}} : vector<[[LANES]]xf32>
// CHECK:   vector.maskedstore
exec.kernel @softmax ["tokens"] {
^bb0(%x: !tokens_a):
  %weights = model.exp %x : !tokens_a
  %total = model.sum %weights : (!tokens_a) -> !tokens
  %y = model.div %weights, %total : (!tokens_a, !tokens) -> !tokens_a
  model.yield %y : !tokens_a
}

// Looking up whole rows needs no gather.
// CHECK-LABEL: func @kernel.embed(
// CHECK-NOT: vector.gather
// CHECK: vector.{{(masked)?}}load {{.*}} vector<[[LANES]]xf32>
// CHECK-NOT: vector.gather
// CHECK: return
exec.kernel @embed ["tokens"] {
^bb0(%table: !b_a, %ids: !tokens_int):
  %y = model.take %table, %ids along "b" : (!b_a, !tokens_int) -> !tokens_a
  model.yield %y : !tokens_a
}
