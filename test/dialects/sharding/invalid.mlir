// RUN: ftc-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{attribute 'zero' failed to satisfy constraint}}
sharding.mesh ranks 2 zero 4 bucket 1

// -----

sharding.mesh ranks 2 zero 0 bucket 1
// expected-error @+1 {{must be the one mesh of a module}}
sharding.mesh ranks 3 zero 0 bucket 1

// -----

!a = !model.tensor<[a=4], f32>
func.func @no_mesh(%x: !a) {
  // expected-error @+1 {{needs a sharding.mesh in its module}}
  %0 = sharding.all_reduce %x : (!a) -> !a
  return
}

// -----

!a = !model.tensor<[a=4], f32>
sharding.mesh ranks 2 zero 0 bucket 1
func.func @fewer_results(%x: !a) {
  // expected-error @+1 {{expects a result for each operand}}
  %0 = sharding.all_reduce %x, %x : (!a, !a) -> !a
  return
}

// -----

!tokens = !model.tensor<[tokens=?8], f32>
sharding.mesh ranks 2 zero 0 bucket 1
func.func @dynamic(%x: !tokens) {
  // expected-error @+1 {{expects static axes}}
  %0 = sharding.all_reduce %x : (!tokens) -> !tokens
  return
}

// -----

!a = !model.tensor<[a=4], f32>
sharding.mesh ranks 2 zero 0 bucket 1
func.func @not_in_place(%x: !a) {
  // expected-error @+1 {{expects results of its operands' types}}
  %0 = sharding.broadcast %x : (!a) -> !model.tensor<[a=2], f32>
  return
}

// -----

!a = !model.tensor<[a=5], f32>
sharding.mesh ranks 2 zero 0 bucket 1
func.func @rounded_down(%x: !a) {
  // expected-error @+1 {{expects a shard of}}
  %0 = sharding.reduce_scatter %x : (!a) -> !model.tensor<[a=2], f32>
  return
}

// -----

sharding.mesh ranks 2 zero 3 bucket 1024
// expected-error @below {{is not a rank's share of 9 : i64 rows}}
model.variable state @shard_of_other_rows : !model.tensor<[a=4], f32> {sharding.whole_rows = 9}

// -----

sharding.mesh ranks 2 zero 3 bucket 1024
// expected-error @below {{is not a rank's share of}}
model.variable state @shard_without_rows : !model.tensor<[], f32> {sharding.whole_rows = 2}

// -----

sharding.mesh ranks 1 zero 0 bucket 1024 offload
model.variable gradient @gradient : !model.tensor<[a=4], f32>
// expected-error @below {{a variable of its type on the GPU}}
model.variable copy @mirror_of_another_type : !model.tensor<[a=5], f32> {sharding.host, sharding.fetched_from = @gradient}

// -----

sharding.mesh ranks 1 zero 0 bucket 1024 offload
model.variable copy @copy : !model.tensor<[a=4], f32>
// expected-error @below {{must be on the host}}
model.variable state @sent_from_the_gpu : !model.tensor<[a=4], f32> {sharding.sent_to = @copy}

// -----

sharding.mesh ranks 2 zero 3 bucket 1024
// expected-error @below {{can't have the attribute "sharding.whole_row"}}
model.variable state @misspelt : !model.tensor<[a=4], f32> {sharding.whole_row = 8}
