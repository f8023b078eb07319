// RUN: ftc-opt %s | ftc-opt | FileCheck %s
// RUN: ftc-opt %s --mlir-print-op-generic | ftc-opt | FileCheck %s

!double = !model.tensor<[], f64>
!a = !model.tensor<[a=4], f32>
!a_b = !model.tensor<[a=4, b=6], f32>

model.variable parameter @w : !a_b = constant 0.0

// A slot need not have the parameter's type.
func.func private @rule(!a_b, !a_b, !a_b, !a) -> (!a_b, !a_b, !a)

// CHECK-LABEL: func @ops
// CHECK-NEXT: %[[NORM:.*]] = optimizer.gradient_norm 2.000000e+00 : !scalar_double
// CHECK-NEXT: optimizer.gradient_norm 0x7FF0000000000000 : !scalar_double
// CHECK-NEXT: optimizer.apply @rule to @w slots ["m", "row"] scale %[[NORM]] : !scalar_double
func.func @ops() {
  %norm = optimizer.gradient_norm 2.0 : !double
  %largest = optimizer.gradient_norm 0x7FF0000000000000 : !double
  optimizer.apply @rule to @w slots ["m", "row"] scale %norm : !double
  return
}
