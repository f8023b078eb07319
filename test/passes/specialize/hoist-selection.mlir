// RUN: ftc-opt %s --model-hoist-selection | FileCheck %s

!rows_int = !model.tensor<[rows=?64], i32>
!tokens_int = !model.tensor<[tokens=?64], i32>
!tokens_embed = !model.tensor<[tokens=?64, embed=8], f32>
!rows_embed = !model.tensor<[rows=?64, embed=8], f32>
!vocab_embed = !model.tensor<[vocab=20, embed=8], f32>
!tokens_vocab = !model.tensor<[tokens=?64, vocab=20], f32>
!rows_vocab = !model.tensor<[rows=?64, vocab=20], f32>

// CHECK-LABEL: func @head
// CHECK-NEXT: model.take {{.*}} -> !rows_embed
// CHECK-NEXT: model.tanh %{{.*}} : !rows_embed
// CHECK-NEXT: model.dot {{.*}} : (!rows_embed, !vocab_embed) -> !rows_vocab
// CHECK-NEXT: return
func.func @head(%x: !tokens_embed, %w: !vocab_embed, %rows: !rows_int) -> !rows_vocab {
  %y = model.tanh %x : !tokens_embed
  %all = model.dot %y, %w : (!tokens_embed, !vocab_embed) -> !tokens_vocab
  %logits = model.take %all, %rows along "tokens" : (!tokens_vocab, !rows_int) -> !rows_vocab
  return %logits : !rows_vocab
}

// CHECK-LABEL: func @all_tokens_are_needed
// CHECK-NEXT: model.tanh %{{.*}} : !tokens_embed
// CHECK-NEXT: model.take
// CHECK-NEXT: return
func.func @all_tokens_are_needed(%x: !tokens_embed, %rows: !rows_int) -> (!rows_embed, !tokens_embed) {
  %y = model.tanh %x : !tokens_embed
  %some = model.take %y, %rows along "tokens" : (!tokens_embed, !rows_int) -> !rows_embed
  return %some, %y : !rows_embed, !tokens_embed
}

// CHECK-LABEL: func @tokens_are_mixed
// CHECK-NEXT: model.scatter_add {{.*}} -> !tokens_embed
// CHECK-NEXT: model.take
func.func @tokens_are_mixed(%x: !tokens_embed, %to: !tokens_int, %rows: !rows_int) -> !rows_embed {
  %y = model.scatter_add %x, %x, %to along "tokens"
      : (!tokens_embed, !tokens_embed, !tokens_int) -> !tokens_embed
  %some = model.take %y, %rows along "tokens" : (!tokens_embed, !rows_int) -> !rows_embed
  return %some : !rows_embed
}
