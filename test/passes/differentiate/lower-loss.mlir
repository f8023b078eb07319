// RUN: ftc-opt %s --loss-lower | FileCheck %s --implicit-check-not=' loss.' --implicit-check-not=stop_gradient

!double = !model.tensor<[], f64>
!rows = !model.tensor<[rows=?64], f32>
!rows_int = !model.tensor<[rows=?64], i32>
!rows_vocab = !model.tensor<[rows=?64, vocab=20], f32>

// CHECK-DAG: model.variable input @"total/rows" : !scalar_double
// CHECK-DAG: model.variable metric @"metric/count" : !scalar_double

// A metric adds up over the passes of a step.
// CHECK-LABEL: func @report
// CHECK-DAG: %[[TOTAL:.*]] = model.read @"total/rows"
// CHECK-DAG: %[[SO_FAR:.*]] = model.read @"metric/count"
// CHECK: %[[SUM:.*]] = model.add %[[SO_FAR]], %[[TOTAL]]
// CHECK: model.write @"metric/count" = %[[SUM]]
func.func @report() {
  %total = loss.total "rows" : !double
  %held = model.stop_gradient %total : !double
  loss.report "count" = %held : !double
  return
}

// CHECK-LABEL: func @log_prob
// CHECK-SAME: (%[[LOGITS:[^:]*]]:
// CHECK: %[[PEAK:.*]] = model.max %[[LOGITS]]
// CHECK: %[[SHIFTED:.*]] = model.sub %[[LOGITS]], %[[PEAK]]
// CHECK: model.exp %[[SHIFTED]]
// CHECK: model.log
func.func @log_prob(%logits: !rows_vocab, %targets: !rows_int) -> !rows {
  %each = loss.log_prob %logits, %targets : (!rows_vocab, !rows_int) -> !rows
  return %each : !rows
}
