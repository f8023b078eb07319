// RUN: ftc-opt %s --check-legality=phase=plan --split-input-file --verify-diagnostics

!a = !model.tensor<[a=4], f32>

exec.kernel @a_kernel_may_stay [] {
^bb0(%x: !a):
  %y = model.exp %x : !a
  model.yield %y : !a
}

// -----

// expected-error @below {{every function is a program on offsets}}
func.func @a_function() {
  return
}

// -----

!a_int = !model.tensor<[a=4], i32>

exec.program @a_tensor_in_a_program within 0 {
  // expected-error @below {{every function is a program on offsets}}
  %y = model.iota : !a_int
}
