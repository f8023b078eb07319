// RUN: ftc-opt %s --check-legality=phase=partition --split-input-file --verify-diagnostics

!scalar_double = !model.tensor<[], f64>

func.func @a_norm() {
  // expected-error @below {{no op of the optimizer dialect is left}}
  %norm = optimizer.gradient_norm 2.0 : !scalar_double
  return
}
