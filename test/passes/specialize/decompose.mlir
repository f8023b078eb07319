// RUN: ftc-opt %s --model-decompose --split-input-file \
// RUN:   | FileCheck %s --implicit-check-not=model.attention --implicit-check-not=loss.log_prob

!rows_vocab = !model.tensor<[rows=?64, vocab=20], f32>
!rows_int = !model.tensor<[rows=?64], i32>
!rows = !model.tensor<[rows=?64], f32>

// The largest logit is taken out first, so that no exponential overflows.
// CHECK-LABEL: func @log_softmax_at_the_target
// CHECK: model.max {{.*}} : (!rows_vocab) -> !rows
// CHECK: %[[WEIGHTS:.*]] = model.exp
// CHECK: %[[TOTAL:.*]] = model.sum %[[WEIGHTS]]
// CHECK: model.log %[[TOTAL]]
func.func @log_softmax_at_the_target(%logits: !rows_vocab, %targets: !rows_int) -> !rows {
  %each = loss.log_prob %logits, %targets : (!rows_vocab, !rows_int) -> !rows
  return %each : !rows
}

// -----

!query = !model.tensor<[tokens=?64, heads=4, head=8], f32>
!key = !model.tensor<[tokens=?64, kv_heads=2, head=8], f32>
!tokens_int = !model.tensor<[tokens=?64], i32>
!log_sum = !model.tensor<[tokens=?64, heads=4], f32>

// Scores for every pair of tokens, a mask, a softmax and a second product.
// CHECK-LABEL: func @causal_attention
// CHECK-NOT: model.minimum
// CHECK: model.dot {{.*}} -> !tokens_kv_heads_group_keys
// CHECK-NOT: model.minimum
// CHECK: model.select
// CHECK: model.exp
// CHECK: %[[WEIGHTS:.*]] = model.div
// CHECK-NEXT: model.dot %[[WEIGHTS]],
func.func @causal_attention(%q: !query, %k: !key, %v: !key, %positions: !tokens_int) -> !query {
  %y:2 = model.attention %q, %k, %v, %positions {scale = 0.5, window = 0, dropout = 0.0}
      : (!query, !key, !key, !tokens_int) -> (!query, !log_sum)
  return %y#0 : !query
}

// -----

!query = !model.tensor<[tokens=?64, heads=4, head=8], f32>
!key = !model.tensor<[tokens=?64, kv_heads=2, head=8], f32>
!tokens_int = !model.tensor<[tokens=?64], i32>
!log_sum = !model.tensor<[tokens=?64, heads=4], f32>

// CHECK-LABEL: func @window_and_dropout
// CHECK: %[[REACH:.*]] = model.constant 1.500000e+01
// CHECK: model.minimum %{{.*}}, %[[REACH]]
// CHECK: model.uniform {{.*}} -> !tokens_{{.*}}keys
// CHECK: %[[KEPT:.*]] = model.select
// CHECK-NEXT: model.dot %[[KEPT]],
func.func @window_and_dropout(%q: !query, %k: !key, %positions: !tokens_int, %seeds: !tokens_int) -> !query {
  %y:2 = model.attention %q, %k, %k, %positions, %seeds {scale = 0.5, window = 16, dropout = 0.25}
      : (!query, !key, !key, !tokens_int, !tokens_int) -> (!query, !log_sum)
  return %y#0 : !query
}

// -----

!query = !model.tensor<[tokens=?64, heads=4, head=8], f32>
!placed = !model.tensor<[keys=?256, kv_heads=2, head=8], f32>
!tokens_int = !model.tensor<[tokens=?64], i32>
!log_sum = !model.tensor<[tokens=?64, heads=4], f32>

// CHECK-LABEL: func @keys_with_places_of_their_own
// CHECK-SAME: %[[PLACES:[^ ]*]]: !tokens_int) ->
// CHECK: %[[KEYS:.*]] = model.iota : !keys_int
// CHECK-NEXT: model.sub %[[PLACES]], %[[KEYS]]
func.func @keys_with_places_of_their_own(%q: !query, %k: !placed, %positions: !tokens_int, %places: !tokens_int) -> !query {
  %y:2 = model.attention %q, %k, %k, %positions at %places {scale = 0.5, window = 0, dropout = 0.0}
      : (!query, !placed, !placed, !tokens_int, !tokens_int) -> (!query, !log_sum)
  return %y#0 : !query
}
