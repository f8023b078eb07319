// RUN: ftc-opt %s --split-input-file --verify-diagnostics

!a_b = !model.tensor<[a=4, b=6], f32>
// expected-error @below {{only if it is a base variable}}
model.variable parameter @trained : !a_b = normal 0.02 {exec.storage = #exec.rounded<bf16>}

// -----

!a_b = !model.tensor<[a=4, b=6], f32>
// expected-error @below {{to be a way to store a weight}}
model.variable base @stored_as_a_string : !a_b = normal 0.02 {exec.storage = "bf16"}

// -----

!a_b = !model.tensor<[a=4, b=6], f32>
// expected-error @below {{can't be stored as #exec.rounded<f32>}}
model.variable base @rounded_to_32_bits : !a_b = normal 0.02 {exec.storage = #exec.rounded<f32>}

// -----

!a_b_int = !model.tensor<[a=4, b=6], i32>
// expected-error @below {{can't be stored as}}
model.variable base @integers : !a_b_int = constant 0.0 {exec.storage = #exec.rounded<bf16>}

// -----

!a_b = !model.tensor<[a=4, b=6], f32>
// expected-error @below {{expects the stored type}}
model.variable base @lowered_but_still_wide : !a_b = normal 0.02 {exec.logical_type = !a_b, exec.storage = #exec.rounded<bf16>}

// -----

!a_b_half = !model.tensor<[a=4, b=6], bf16>
!a_b = !model.tensor<[a=4, b=6], f32>
// expected-error @below {{to be a way to store a weight}}
model.variable base @logical_type_alone : !a_b_half = normal 0.02 {exec.logical_type = !a_b}
