// RUN: ftc-opt %s --loss-lower --split-input-file \
// RUN:   | FileCheck %s --implicit-check-not=' loss.' --implicit-check-not=model.stop_gradient

!double = !model.tensor<[], f64>

// A metric adds up over the micro-batches of a step, and a total is an input.
// CHECK-DAG: model.variable input @"total/rows" : !scalar_double
// CHECK-DAG: model.variable metric @"metric/count" : !scalar_double
// CHECK-LABEL: func @a_report_adds_to_its_metric
// CHECK-DAG: %[[TOTAL:.*]] = model.read @"total/rows"
// CHECK-DAG: %[[SO_FAR:.*]] = model.read @"metric/count"
// CHECK: %[[SUM:.*]] = model.add %[[SO_FAR]], %[[TOTAL]]
// CHECK: model.write @"metric/count" = %[[SUM]]
func.func @a_report_adds_to_its_metric() {
  %total = loss.total "rows" : !double
  loss.report "count" = %total : !double
  return
}

// -----

!rows_vocab = !model.tensor<[rows=?64, vocab=20], f32>
!rows_int = !model.tensor<[rows=?64], i32>
!rows = !model.tensor<[rows=?64], f32>

// CHECK-LABEL: func @a_composite_is_written_out
// CHECK-SAME: (%[[LOGITS:[^:]*]]:
// CHECK: %[[PEAK:.*]] = model.max %[[LOGITS]]
// CHECK: %[[SHIFTED:.*]] = model.sub %[[LOGITS]], %[[PEAK]]
// CHECK: model.exp %[[SHIFTED]]
// CHECK: model.log
func.func @a_composite_is_written_out(%logits: !rows_vocab, %targets: !rows_int) -> !rows {
  %each = loss.log_prob %logits, %targets : (!rows_vocab, !rows_int) -> !rows
  return %each : !rows
}

// -----

!a = !model.tensor<[a=4], f32>

// CHECK-LABEL: func @nothing_is_held_any_more
// CHECK-NEXT: return %arg0
func.func @nothing_is_held_any_more(%x: !a) -> !a {
  %held = model.stop_gradient %x : !a
  return %held : !a
}
