// RUN: ftc-opt %s --model-narrow-base=type=f16 | FileCheck %s

!table = !model.tensor<[vocab=9, embed=4], f32>
!scale = !model.tensor<[embed=4], f32>
!ids = !model.tensor<[tokens=?8], i32>
!x = !model.tensor<[tokens=?8, embed=4], f32>
!logits = !model.tensor<[tokens=?8, vocab=9], f32>

// CHECK: base @table : !vocab_embed_half =
// CHECK: base @scale : !embed =
// CHECK: parameter @trained : !vocab_embed =
model.variable base @table : !table = normal 0.02
model.variable base @scale : !scale = constant 1.0
model.variable parameter @trained : !table = normal 0.02

// A lookup widens only what it finds, and a product just before it runs.
// CHECK:      %[[TABLE:.*]] = model.read @table
// CHECK-NEXT: %[[FOUND:.*]] = model.take %[[TABLE]]
// CHECK-NEXT: %[[X:.*]] = model.cast %[[FOUND]]
// CHECK-NEXT: %[[WIDE:.*]] = model.cast %[[TABLE]]
// CHECK-NEXT: model.dot %[[X]], %[[WIDE]]
func.func @tied(%ids: !ids) -> !logits {
  %table = model.read @table : !table
  %x = model.take %table, %ids along "vocab" : (!table, !ids) -> !x
  %logits = model.dot %x, %table : (!x, !table) -> !logits
  return %logits : !logits
}
