// RUN: ftc-opt %s --check-legality=phase=emit --split-input-file --verify-diagnostics

!a = !model.tensor<[a=4], f32>

exec.kernel @a_kernel_of_the_cpu [] {
^bb0(%x: !a):
  %y = model.exp %x : !a
  model.yield %y : !a
} {cpu.items = 1}

// -----

!a = !model.tensor<[a=4], f32>

// expected-error @below {{every kernel has code}}
exec.kernel @a_kernel_without_code [] {
^bb0(%x: !a):
  %y = model.exp %x : !a
  model.yield %y : !a
}

// -----

!a = !model.tensor<[a=4], f32>

// expected-error @below {{every kernel has code}}
exec.kernel @a_kernel_that_the_gpu_left_out [] {
^bb0(%x: !a):
  %y = model.exp %x : !a
  model.yield %y : !a
}

module @cuda {
}
