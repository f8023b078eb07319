// RUN: ftc-opt %s --check-legality="phase=early illegal=optimizer,model.block" | FileCheck %s
// RUN: not ftc-opt %s --check-legality="phase=late illegal=loss" 2>&1 | FileCheck %s --check-prefix=DIALECT
// RUN: not ftc-opt %s --check-legality="phase=late illegal=model.neg" 2>&1 | FileCheck %s --check-prefix=OP

!scalar = !model.tensor<[], f32>

// CHECK: loss.minimize
// DIALECT: error: 'loss.minimize' op may not be left after the phase late
// OP: error: 'model.neg' op may not be left after the phase late
func.func @step(%x: !scalar) {
  %loss = model.neg %x : !scalar
  loss.minimize %loss : !scalar
  return
}
