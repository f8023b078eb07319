// RUN: ftc-opt %s --model-bind-bounds=tokens=48 --mlir-print-local-scope | FileCheck %s --implicit-check-not='=?]' --implicit-check-not='=?,'

!ids = !model.tensor<[tokens=?], i32>
!logits = !model.tensor<[rows=?, vocab=20], f32>

// CHECK: model.variable input @ids : !model.tensor<[tokens=?48], i32>
model.variable input @ids : !ids

// CHECK: func @unbounded({{.*}}[rows=?48, vocab=20]{{.*}}) -> {{.*}}[rows=?48, vocab=20]
// CHECK: model.read @ids : !model.tensor<[tokens=?48], i32>
func.func @unbounded(%logits: !logits) -> !logits {
  %ids = model.read @ids : !ids
  return %logits : !logits
}

// CHECK: func private @bounded(!model.tensor<[rows=?16], f32>)
func.func private @bounded(!model.tensor<[rows=?16], f32>)
