// RUN: ftc-opt %s --model-narrow-base=type=f16 | FileCheck %s

!vocab_embed = !model.tensor<[vocab=9, embed=4], f32>
!embed = !model.tensor<[embed=4], f32>

// Only a matrix beneath an adapter gets a storage, and its type stays.
// CHECK: base @matrix : !vocab_embed = {{.*}} {exec.storage = #exec.rounded<f16>}
// CHECK: base @vector : !embed = {{[^{]*$}}
// CHECK: parameter @trained : !vocab_embed = {{[^{]*$}}
model.variable base @matrix : !vocab_embed = normal 0.02
model.variable base @vector : !embed = constant 1.0
model.variable parameter @trained : !vocab_embed = normal 0.02
