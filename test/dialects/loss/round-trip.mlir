// RUN: ftc-opt %s | ftc-opt | FileCheck %s
// RUN: ftc-opt %s --mlir-print-op-generic | ftc-opt | FileCheck %s

!scalar = !model.tensor<[], f32>
!rows = !model.tensor<[rows=?], f32>
!rows_int = !model.tensor<[rows=?], i32>
!rows_vocab = !model.tensor<[rows=?, vocab=20], f32>

// CHECK:      func @ops(%[[LOGITS:.*]]: !rows_vocab, %[[TARGETS:.*]]: !rows_int)
// CHECK-NEXT: loss.log_prob %[[LOGITS]], %[[TARGETS]] : (!rows_vocab, !rows_int) -> !rows
// CHECK-NEXT: %[[TOTAL:.*]] = loss.total "rows" : !scalar
// CHECK-NEXT: loss.report "count" = %[[TOTAL]] : !scalar
// CHECK-NEXT: loss.minimize %[[TOTAL]] : !scalar
func.func @ops(%logits: !rows_vocab, %targets: !rows_int) {
  %each = loss.log_prob %logits, %targets : (!rows_vocab, !rows_int) -> !rows
  %total = loss.total "rows" : !scalar
  loss.report "count" = %total : !scalar
  loss.minimize %total : !scalar
  return
}
