// RUN: ftc-opt %s --exec-fuse | FileCheck %s --implicit-check-not=exec.fusion
// RUN: ftc-opt %s --exec-fuse=separate | FileCheck %s --check-prefix=SEPARATE

!a = !model.tensor<[a=4], f32>
!b_a = !model.tensor<[b=6, a=4], f32>
!tokens = !model.tensor<[tokens=?64], f32>
!tokens_int = !model.tensor<[tokens=?64], i32>
!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!tokens_b = !model.tensor<[tokens=?64, b=6], f32>

// A reduction within a row and its users are one kernel, with one result.
// CHECK-LABEL: func @norm
// CHECK-NEXT: exec.fusion
// CHECK: model.sum
// CHECK: model.rsqrt
// CHECK: } : (!tokens_a) -> !tokens_a

// SEPARATE-LABEL: func @norm
// SEPARATE-COUNT-4: exec.fusion
// SEPARATE-LABEL: func @around_a_product
func.func @norm(%x: !tokens_a) -> !tokens_a {
  %squares = model.mul %x, %x : (!tokens_a, !tokens_a) -> !tokens_a
  %sum = model.sum %squares : (!tokens_a) -> !tokens
  %scale = model.rsqrt %sum : !tokens
  %y = model.mul %x, %scale : (!tokens_a, !tokens) -> !tokens_a
  return %y : !tokens_a
}

// CHECK-LABEL: func @around_a_product
// CHECK: %[[BEFORE:.*]] = exec.fusion
// CHECK: %[[PRODUCT:.*]] = exec.product %[[BEFORE]],
// CHECK: exec.fusion(%[[PRODUCT]])
func.func @around_a_product(%x: !tokens_a, %w: !b_a) -> !tokens_b {
  %before = model.exp %x : !tokens_a
  %product = exec.product %before, %w : (!tokens_a, !b_a) -> !tokens_b
  %after = model.tanh %product : !tokens_b
  return %after : !tokens_b
}

// A sum over rows starts in the kernel that makes them.
// CHECK-LABEL: func @bias_gradient
// CHECK: exec.fusion
// CHECK:   model.exp
// CHECK:   exec.partial_sum {{.*}} -> !parts_a
// CHECK: exec.fusion
// CHECK:   model.sum {{.*}} : (!parts_a) -> !a
func.func @bias_gradient(%x: !tokens_a) -> (!tokens_a, !a) {
  %y = model.exp %x : !tokens_a
  %sum = model.sum %y : (!tokens_a) -> !a
  return %y, %sum : !tokens_a, !a
}

// Another row's sum may belong to another thread, so it needs a second kernel.
// CHECK-LABEL: func @across_rows
// CHECK: exec.fusion
// CHECK:   model.sum
// CHECK: exec.fusion
// CHECK:   model.take
func.func @across_rows(%x: !tokens_a, %others: !tokens_int) -> !tokens_a {
  %sum = model.sum %x : (!tokens_a) -> !tokens
  %theirs = model.take %sum, %others along "tokens" : (!tokens, !tokens_int) -> !tokens
  %y = model.mul %x, %theirs : (!tokens_a, !tokens) -> !tokens_a
  return %y : !tokens_a
}

// CHECK-LABEL: func @scatter_stays_alone
// CHECK: exec.fusion
// CHECK:   model.exp
// CHECK: exec.fusion
// CHECK-NEXT: ^bb0
// CHECK-NEXT: model.scatter_add
// CHECK-NEXT: model.yield
func.func @scatter_stays_alone(%base: !b_a, %x: !tokens_a, %ids: !tokens_int) -> !b_a {
  %y = model.exp %x : !tokens_a
  %sum = model.scatter_add %base, %y, %ids along "b" : (!b_a, !tokens_a, !tokens_int) -> !b_a
  return %sum : !b_a
}
