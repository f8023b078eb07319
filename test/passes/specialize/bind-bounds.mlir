// RUN: ftc-opt %s --model-bind-bounds='tokens=48 keys=96' --mlir-print-local-scope --split-input-file \
// RUN:   | FileCheck %s --implicit-check-not='=?]' --implicit-check-not='=?,'

!ids = !model.tensor<[tokens=?], i32>
!logits = !model.tensor<[rows=?, vocab=20], f32>

// A micro-batch has no more trained rows than it has tokens.
// CHECK: model.variable input @ids : !model.tensor<[tokens=?48], i32>
model.variable input @ids : !ids

// CHECK: func @variables_arguments_and_results({{.*}}[rows=?48, vocab=20]{{.*}}) -> {{.*}}[rows=?48, vocab=20]
// CHECK: model.read @ids : !model.tensor<[tokens=?48], i32>
func.func @variables_arguments_and_results(%logits: !logits) -> !logits {
  %ids = model.read @ids : !ids
  return %logits : !logits
}

// -----

module attributes {model.counts = {examples = "examples", keys = "repetition"}} {
// CHECK: func private @keys_have_their_own_bound(!model.tensor<[keys=?96], f32>)
func.func private @keys_have_their_own_bound(!model.tensor<[keys=?], f32>)
}

// -----

// CHECK: func private @a_renamed_axis_follows_its_count(!model.tensor<[others=?48 of tokens], f32>)
func.func private @a_renamed_axis_follows_its_count(!model.tensor<[others=? of tokens], f32>)

// -----

// CHECK: func private @a_bound_is_kept(!model.tensor<[rows=?16], f32>)
func.func private @a_bound_is_kept(!model.tensor<[rows=?16], f32>)
