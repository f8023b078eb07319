// RUN: ftc-opt %s --exec-lower-storage --split-input-file | FileCheck %s

!vocab_embed = !model.tensor<[vocab=9, embed=4], f32>
!tokens_embed = !model.tensor<[tokens=?64, embed=4], f32>
!tokens_vocab = !model.tensor<[tokens=?64, vocab=9], f32>

// The variable takes its stored type, and each use decodes it.
// CHECK: base @table : !vocab_embed_half = {{.*}} {exec.logical_type = !vocab_embed, exec.storage = #exec.rounded<bf16>}
model.variable base @table : !vocab_embed = normal 0.02 {exec.storage = #exec.rounded<bf16>}

// CHECK-LABEL: func @each_use_decodes_for_itself
// CHECK-NEXT: %[[STORED:.*]] = model.read @table : !vocab_embed_half
// CHECK-NEXT: %[[FIRST:.*]] = model.cast %[[STORED]]
// CHECK-NEXT: model.dot %arg0, %[[FIRST]]
// CHECK-NEXT: %[[SECOND:.*]] = model.cast %[[STORED]]
// CHECK-NEXT: model.dot %{{.*}}, %[[SECOND]]
func.func @each_use_decodes_for_itself(%x: !tokens_embed) -> !tokens_embed {
  %table = model.read @table : !vocab_embed
  %y = model.dot %x, %table : (!tokens_embed, !vocab_embed) -> !tokens_vocab
  %z = model.dot %y, %table : (!tokens_vocab, !vocab_embed) -> !tokens_embed
  return %z : !tokens_embed
}

// -----

!vocab_embed = !model.tensor<[vocab=9, embed=4], f32>
!tokens_int = !model.tensor<[tokens=?64], i32>
!tokens_embed = !model.tensor<[tokens=?64, embed=4], f32>

model.variable base @table : !vocab_embed = normal 0.02 {exec.storage = #exec.rounded<bf16>}

// CHECK-LABEL: func @lookup_decodes_only_what_it_finds
// CHECK-NEXT: %[[STORED:.*]] = model.read @table
// CHECK-NEXT: %[[FOUND:.*]] = model.take %[[STORED]]
// CHECK-NEXT: model.cast %[[FOUND]] : (!tokens_embed_half) -> !tokens_embed
func.func @lookup_decodes_only_what_it_finds(%ids: !tokens_int) -> !tokens_embed {
  %table = model.read @table : !vocab_embed
  %x = model.take %table, %ids along "vocab" : (!vocab_embed, !tokens_int) -> !tokens_embed
  return %x : !tokens_embed
}

// -----

!vocab_embed_half = !model.tensor<[vocab=9, embed=4], bf16>
!vocab_embed = !model.tensor<[vocab=9, embed=4], f32>

model.variable base @table : !vocab_embed_half = normal 0.02 {exec.logical_type = !vocab_embed, exec.storage = #exec.rounded<bf16>}

// CHECK-LABEL: func @lowered_weight_is_left_alone
// CHECK-NEXT: model.read
// CHECK-NEXT: return
func.func @lowered_weight_is_left_alone() -> !vocab_embed_half {
  %table = model.read @table : !vocab_embed_half
  return %table : !vocab_embed_half
}
