// RUN: ftc-opt %s --exec-chunk-rows=rows=48 --mlir-print-local-scope --split-input-file \
// RUN:   | FileCheck %s --implicit-check-not='rows=?64, vocab'

// Tensors this narrow are left whole unless a size is asked for.
// RUN: ftc-opt %s --exec-chunk-rows --split-input-file | FileCheck %s --check-prefix=NARROW
// NARROW-NOT: exec.chunk

!rows_embed = !model.tensor<[rows=?64, embed=8], f32>
!vocab_embed = !model.tensor<[vocab=100, embed=8], f32>
!rows = !model.tensor<[rows=?64], f32>
!rows_vocab = !model.tensor<[rows=?64, vocab=100], f32>

module attributes {model.counts = {examples = "examples", rows = "selection"}} {
// The logits of 64 rows never exist at once.
// CHECK-LABEL: func @logits_are_cut_into_chunks
// CHECK: model.dot {{.*}} -> !model.tensor<[rows=?48, vocab=100]
// CHECK: model.dot {{.*}} -> !model.tensor<[rows=?16 from 48, vocab=100]
// CHECK: exec.join
func.func @logits_are_cut_into_chunks(%x: !rows_embed, %w: !vocab_embed) -> !rows {
  %logits = model.dot %x, %w : (!rows_embed, !vocab_embed) -> !rows_vocab
  %sums = model.sum %logits : (!rows_vocab) -> !rows
  return %sums : !rows
}
}

// -----

!vocab_embed = !model.tensor<[vocab=100, embed=8], f32>
!rows_embed = !model.tensor<[rows=?64, embed=8], f32>
!rows = !model.tensor<[rows=?64], f32>
!rows_vocab = !model.tensor<[rows=?64, vocab=100], f32>

module attributes {model.counts = {examples = "examples", rows = "selection"}} {
model.variable gradient @gradient : !vocab_embed

// Each chunk adds its share straight to the gradient.
// CHECK-LABEL: func @the_gradient_joins_the_sweep
// CHECK: %[[SO_FAR:.*]] = model.read @gradient
// CHECK: model.dot {{.*}} -> !model.tensor<[rows=?48, vocab=100]
// CHECK: %[[SUM0:.*]] = model.sum
// CHECK: %[[TOTAL0:.*]] = model.add %[[SO_FAR]],
// CHECK: model.dot {{.*}} -> !model.tensor<[rows=?16 from 48, vocab=100]
// CHECK: %[[SUM1:.*]] = model.sum
// CHECK: %[[TOTAL1:.*]] = model.add %[[TOTAL0]],
// CHECK-DAG: %[[SUMS:.*]] = exec.join %[[SUM0]], %[[SUM1]]
// CHECK-DAG: model.write @gradient = %[[TOTAL1]]
// CHECK: return %[[SUMS]]
func.func @the_gradient_joins_the_sweep(%x: !rows_embed, %w: !vocab_embed) -> !rows {
  %logits = model.dot %x, %w : (!rows_embed, !vocab_embed) -> !rows_vocab
  %sums = model.sum %logits : (!rows_vocab) -> !rows
  %shares = model.div %logits, %sums : (!rows_vocab, !rows) -> !rows_vocab
  %part = model.dot %shares, %x : (!rows_vocab, !rows_embed) -> !vocab_embed
  %so_far = model.read @gradient : !vocab_embed
  %total = model.add %so_far, %part : (!vocab_embed, !vocab_embed) -> !vocab_embed
  model.write @gradient = %total : !vocab_embed
  return %sums : !rows
}
}

// -----

!rows_embed = !model.tensor<[rows=?64, embed=8], f32>
!vocab_embed = !model.tensor<[vocab=100, embed=8], f32>
!rows_int = !model.tensor<[rows=?64], i32>
!scalar = !model.tensor<[], f32>
!rows_vocab = !model.tensor<[rows=?64, vocab=100], f32>
!rows = !model.tensor<[rows=?64], f32>

module attributes {model.counts = {examples = "examples", rows = "selection"}} {
// A row needs another row's sum, so the logits are computed twice.
// CHECK-LABEL: func @a_result_from_across_rows_needs_two_sweeps
// CHECK: model.dot {{.*}} -> !model.tensor<[rows=?48, vocab=100]
// CHECK: model.dot {{.*}} -> !model.tensor<[rows=?16 from 48, vocab=100]
// CHECK: %[[SUMS:.*]] = exec.join
// CHECK: model.take %[[SUMS]],
// CHECK: model.dot {{.*}} -> !model.tensor<[rows=?48, vocab=100]
// CHECK: model.dot {{.*}} -> !model.tensor<[rows=?16 from 48, vocab=100]
func.func @a_result_from_across_rows_needs_two_sweeps(%x: !rows_embed, %w: !vocab_embed, %others: !rows_int) -> !scalar {
  %logits = model.dot %x, %w : (!rows_embed, !vocab_embed) -> !rows_vocab
  %sums = model.sum %logits : (!rows_vocab) -> !rows
  %theirs = model.take %sums, %others along "rows" : (!rows, !rows_int) -> !rows
  %shares = model.div %logits, %theirs : (!rows_vocab, !rows) -> !rows_vocab
  %total = model.sum %shares : (!rows_vocab) -> !scalar
  return %total : !scalar
}
}

// -----

!rows_embed = !model.tensor<[rows=?64, embed=8], f32>

module attributes {model.counts = {examples = "examples", rows = "selection"}} {
// CHECK-LABEL: func private @a_layer_is_left_whole
// CHECK-NOT: exec.chunk
// CHECK: return
func.func private @a_layer_is_left_whole(%x: !rows_embed) -> !rows_embed {
  %y = model.exp %x : !rows_embed
  return %y : !rows_embed
}
}

// -----

!few = !model.tensor<[rows=?32, vocab=100], f32>

module attributes {model.counts = {examples = "examples", rows = "selection"}} {
// CHECK-LABEL: func @one_chunk_is_enough
// CHECK-NOT: exec.chunk
func.func @one_chunk_is_enough(%x: !few) -> !few {
  %y = model.exp %x : !few
  return %y : !few
}
}
