// RUN: ftc-opt %s --model-mix-precision --mlir-print-local-scope \
// RUN:   | FileCheck %s -DHALF=bf16 -DATTENTION=f32
// RUN: ftc-opt %s --model-mix-precision='type=f16 attention' --mlir-print-local-scope \
// RUN:   | FileCheck %s -DHALF=f16 -DATTENTION=f16

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!tokens_b = !model.tensor<[tokens=?64, b=6], f32>
!a_b = !model.tensor<[a=4, b=6], f32>
!a_c = !model.tensor<[a=4, c=8], f32>
!b_c = !model.tensor<[b=6, c=8], f32>
!heads = !model.tensor<[tokens=?64, heads=2, head=8], f32>
!log_sum = !model.tensor<[tokens=?64, heads=2], f32>
!positions = !model.tensor<[tokens=?64], i32>

// CHECK-LABEL: func @activation
// CHECK-NEXT: %[[X:.*]] = model.cast %arg0 {{.*}} [[HALF]]>{{$}}
// CHECK-NEXT: %[[W:.*]] = model.cast %arg1 {{.*}} [[HALF]]>{{$}}
// CHECK-NEXT: %[[Y:.*]] = model.dot %[[X]], %[[W]] {{.*}} [[HALF]]>{{$}}
// CHECK-NEXT: %[[WIDE:.*]] = model.cast %[[Y]] {{.*}} f32>{{$}}
// CHECK-NEXT: return %[[WIDE]]
func.func @activation(%x: !tokens_a, %w: !a_b) -> !tokens_b {
  %y = model.dot %x, %w : (!tokens_a, !a_b) -> !tokens_b
  return %y : !tokens_b
}

// A sum over the batch is never rounded to 16 bits.
// CHECK-LABEL: func @weight_gradient
// CHECK-COUNT-2: model.cast {{.*}} [[HALF]]>{{$}}
// CHECK-NEXT: model.dot {{.*}} f32>{{$}}
// CHECK-NEXT: return
func.func @weight_gradient(%x: !tokens_a, %dy: !tokens_b) -> !a_b {
  %dw = model.dot %x, %dy : (!tokens_a, !tokens_b) -> !a_b
  return %dw : !a_b
}

// CHECK-LABEL: func @no_batch
// CHECK-NEXT: model.dot %arg0, %arg1
// CHECK-NEXT: return
func.func @no_batch(%u: !a_b, %v: !b_c) -> !a_c {
  %y = model.dot %u, %v : (!a_b, !b_c) -> !a_c
  return %y : !a_c
}

// The log of the softmax's sum stays wide.
// CHECK-LABEL: func @attention
// CHECK: model.attention {{.*}} -> (!model.tensor<{{[^>]*}}, [[ATTENTION]]>, !model.tensor<{{[^>]*}}, f32>)
func.func @attention(%x: !heads, %positions: !positions) -> !heads {
  %y, %log_sum = model.attention %x, %x, %x, %positions {scale = 0.5, window = 0, dropout = 0.0}
      : (!heads, !heads, !heads, !positions) -> (!heads, !log_sum)
  return %y : !heads
}
