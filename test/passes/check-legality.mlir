// RUN: ftc-opt %s --check-legality=phase=import | FileCheck %s
// RUN: not ftc-opt %s --check-legality=phase=link 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// The file legality.mlir of each phase has what that phase refuses.

!scalar = !model.tensor<[], f32>

// CHECK: loss.minimize
// UNKNOWN: error: there is no phase 'link'
func.func @legal_ir_is_left_alone(%x: !scalar) {
  loss.minimize %x : !scalar
  return
}
