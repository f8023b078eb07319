// RUN: ftc-opt %s --model-hoist-selection --split-input-file | FileCheck %s

!tokens_embed = !model.tensor<[tokens=?64, embed=8], f32>
!vocab_embed = !model.tensor<[vocab=20, embed=8], f32>
!rows_int = !model.tensor<[rows=?64], i32>
!rows_vocab = !model.tensor<[rows=?64, vocab=20], f32>
!tokens_vocab = !model.tensor<[tokens=?64, vocab=20], f32>

// Logits are computed for the selected rows alone.
// CHECK-LABEL: func @the_head_sees_only_trained_rows
// CHECK-NEXT: model.take {{.*}} -> !rows_embed
// CHECK-NEXT: model.tanh %{{.*}} : !rows_embed
// CHECK-NEXT: model.dot {{.*}} : (!rows_embed, !vocab_embed) -> !rows_vocab
// CHECK-NEXT: return
func.func @the_head_sees_only_trained_rows(%x: !tokens_embed, %w: !vocab_embed, %rows: !rows_int) -> !rows_vocab {
  %y = model.tanh %x : !tokens_embed
  %all = model.dot %y, %w : (!tokens_embed, !vocab_embed) -> !tokens_vocab
  %logits = model.take %all, %rows along "tokens" : (!tokens_vocab, !rows_int) -> !rows_vocab
  return %logits : !rows_vocab
}

// -----

!tokens_embed = !model.tensor<[tokens=?64, embed=8], f32>
!rows_int = !model.tensor<[rows=?64], i32>
!rows_embed = !model.tensor<[rows=?64, embed=8], f32>

// CHECK-LABEL: func @a_flip_within_each_row_is_passed
// CHECK-NEXT: model.take
// CHECK-NEXT: model.flip {{.*}} -> !rows_embed
func.func @a_flip_within_each_row_is_passed(%x: !tokens_embed, %rows: !rows_int) -> !rows_embed {
  %y = model.flip %x along "embed" : (!tokens_embed) -> !tokens_embed
  %some = model.take %y, %rows along "tokens" : (!tokens_embed, !rows_int) -> !rows_embed
  return %some : !rows_embed
}

// -----

!tokens_embed = !model.tensor<[tokens=?64, embed=8], f32>
!rows_int = !model.tensor<[rows=?64], i32>
!rows_embed = !model.tensor<[rows=?64, embed=8], f32>

// CHECK-LABEL: func @all_tokens_are_needed
// CHECK-NEXT: model.tanh %{{.*}} : !tokens_embed
// CHECK-NEXT: model.take
// CHECK-NEXT: return
func.func @all_tokens_are_needed(%x: !tokens_embed, %rows: !rows_int) -> (!rows_embed, !tokens_embed) {
  %y = model.tanh %x : !tokens_embed
  %some = model.take %y, %rows along "tokens" : (!tokens_embed, !rows_int) -> !rows_embed
  return %some, %y : !rows_embed, !tokens_embed
}

// -----

!tokens_embed = !model.tensor<[tokens=?64, embed=8], f32>
!tokens_int = !model.tensor<[tokens=?64], i32>
!rows_int = !model.tensor<[rows=?64], i32>
!rows_embed = !model.tensor<[rows=?64, embed=8], f32>

// CHECK-LABEL: func @tokens_are_mixed
// CHECK-NEXT: model.scatter_add {{.*}} -> !tokens_embed
// CHECK-NEXT: model.take
func.func @tokens_are_mixed(%x: !tokens_embed, %to: !tokens_int, %rows: !rows_int) -> !rows_embed {
  %y = model.scatter_add %x, %x, %to along "tokens"
      : (!tokens_embed, !tokens_embed, !tokens_int) -> !tokens_embed
  %some = model.take %y, %rows along "tokens" : (!tokens_embed, !rows_int) -> !rows_embed
  return %some : !rows_embed
}

// -----

!tokens_embed = !model.tensor<[tokens=?64, embed=8], f32>
!rows_int = !model.tensor<[rows=?64], i32>
!rows_embed = !model.tensor<[rows=?64, embed=8], f32>

// CHECK-LABEL: func @two_selections_differ
// CHECK-NEXT: model.tanh %{{.*}} : !tokens_embed
func.func @two_selections_differ(%x: !tokens_embed, %first: !rows_int, %second: !rows_int) -> (!rows_embed, !rows_embed) {
  %y = model.tanh %x : !tokens_embed
  %some = model.take %y, %first along "tokens" : (!tokens_embed, !rows_int) -> !rows_embed
  %others = model.take %y, %second along "tokens" : (!tokens_embed, !rows_int) -> !rows_embed
  return %some, %others : !rows_embed, !rows_embed
}

// -----

!tokens_embed = !model.tensor<[tokens=?64, embed=8], f32>
!keys_int = !model.tensor<[keys=?256], i32>
!keys_embed = !model.tensor<[keys=?256, embed=8], f32>

module attributes {model.counts = {examples = "examples", keys = "repetition"}} {
// CHECK-LABEL: func @keys_are_projected_before_they_repeat
// CHECK-NEXT: model.tanh %{{.*}} : !tokens_embed
func.func @keys_are_projected_before_they_repeat(%x: !tokens_embed, %sources: !keys_int) -> !keys_embed {
  %y = model.tanh %x : !tokens_embed
  %keys = model.take %y, %sources along "tokens" : (!tokens_embed, !keys_int) -> !keys_embed
  return %keys : !keys_embed
}
}
