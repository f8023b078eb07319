// RUN: ftc-opt %s --exec-plan --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=func.func

!a_b = !model.tensor<[a=16, b=16], f32>

model.variable state @x : !a_b

exec.kernel @exp [] {
^bb0(%x: !a_b):
  %y = model.exp %x : !a_b
  model.yield %y : !a_b
}

// The kernel reads and writes the variable's own 1024 bytes.
// CHECK-LABEL: exec.program @a_pointwise_kernel_works_in_place within 1024
// CHECK-NEXT: exec.launch @exp [0, 0]
// CHECK-NEXT: }
func.func @a_pointwise_kernel_works_in_place() {
  %x = model.read @x : !a_b
  %0 = exec.dispatch @exp(%x) [] : (!a_b) -> !a_b
  model.write @x = %0 : !a_b
  return
}

// -----

!a_b = !model.tensor<[a=16, b=16], f32>

model.variable state @x : !a_b

exec.kernel @flip [] {
^bb0(%x: !a_b):
  %y = model.flip %x along "b" : (!a_b) -> !a_b
  model.yield %y : !a_b
}

// A flip would overwrite what it has yet to read.
// CHECK-LABEL: exec.program @a_flip_needs_a_temporary within 2048
// CHECK-NEXT: exec.launch @flip [0, 1024]
// CHECK-NEXT: exec.copy 1024 from 1024 to 0
func.func @a_flip_needs_a_temporary() {
  %x = model.read @x : !a_b
  %0 = exec.dispatch @flip(%x) [] : (!a_b) -> !a_b
  model.write @x = %0 : !a_b
  return
}

// -----

!scalar = !model.tensor<[], f32>
!a_b = !model.tensor<[a=16, b=16], f32>
!b_c = !model.tensor<[b=16, c=16], f32>

// Each is aligned, and those of a role lie together.
// CHECK-LABEL: module @variables_lie_by_role
module @variables_lie_by_role {
  // CHECK: @rate : !scalar at 2048
  // CHECK: @x : !a_b at 0
  // CHECK: @w : !b_c at 1024
  model.variable setting @rate : !scalar
  model.variable state @x : !a_b
  model.variable state @w : !b_c
}

// -----

!a_b = !model.tensor<[a=16, b=16], f32>
!b_c = !model.tensor<[b=16, c=16], f32>
!a_c = !model.tensor<[a=16, c=16], f32>

model.variable state @x : !a_b
model.variable state @w : !b_c
model.variable state @y : !a_c

exec.kernel @exp [] {
^bb0(%x: !a_b):
  %y = model.exp %x : !a_b
  model.yield %y : !a_b
}

exec.kernel @flip [] {
^bb0(%x: !a_b):
  %y = model.flip %x along "b" : (!a_b) -> !a_b
  model.yield %y : !a_b
}

func.func private @layer(%x: !a_b) -> !a_b {
  %0 = exec.dispatch @flip(%x) [] : (!a_b) -> !a_b
  return %0 : !a_b
}

// Four temporaries take turns in two places, and the product adds to @y itself.
// CHECK-LABEL: exec.program @temporaries_share_memory within 5120
// CHECK-NEXT: exec.launch @flip [0, 3072]
// CHECK-NEXT: exec.launch @flip [3072, 4096]
// CHECK-NEXT: exec.launch @exp [4096, 4096]
// CHECK-NEXT: exec.launch @flip [4096, 3072]
// CHECK-NEXT: exec.gemm [3072, 1024, 2048] strides [16, 16, 16] {accumulate, {{.*}} : f32 -> f32
// CHECK-NEXT: } {traffic = {kernel_bytes = 8192 : i64, launches = 5 : i64, library_bytes = 4096 : i64}}
func.func @temporaries_share_memory() {
  %x = model.read @x : !a_b
  %w = model.read @w : !b_c
  %y = model.read @y : !a_c
  %0 = call @layer(%x) : (!a_b) -> !a_b
  %1 = call @layer(%0) : (!a_b) -> !a_b
  %2 = exec.dispatch @exp(%1) [] : (!a_b) -> !a_b
  %3 = call @layer(%2) : (!a_b) -> !a_b
  %4 = exec.product %3, %w, %y : (!a_b, !b_c, !a_c) -> !a_c
  model.write @y = %4 : !a_c
  return
}

// -----

!all = !model.tensor<[rows=?128], f32>
!first = !model.tensor<[rows=?64], f32>
!second = !model.tensor<[rows=?64 from 64], f32>

model.variable input @x : !all
model.variable input @y : !all

exec.kernel @exp ["rows"] {
^bb0(%x: !first):
  %y = model.exp %x : !first
  model.yield %y : !first
}

// Chunks and joins are only offsets.
// CHECK-LABEL: exec.program @chunks_cost_no_copy within 1024
// CHECK-NEXT: exec.launch @exp [0, 512]
// CHECK-NEXT: exec.launch @exp [256, 768]
// CHECK-NEXT: }
func.func @chunks_cost_no_copy() {
  %x = model.read @x : !all
  %x0 = exec.chunk %x : (!all) -> !first
  %y0 = exec.dispatch @exp(%x0) [#exec.live<count = "rows", limit = 64>] : (!first) -> !first
  %x1 = exec.chunk %x : (!all) -> !second
  %y1 = exec.dispatch @exp(%x1) [#exec.live<count = "rows", limit = 64, start = 64>] : (!second) -> !second
  %y = exec.join %y0, %y1 : (!first, !second) -> !all
  model.write @y = %y : !all
  return
}

// -----

!a = !model.tensor<[a=4], f32>

model.variable state @x : !a
model.variable state @y : !a

func.func @a_write_before_the_last_read() {
  %x = model.read @x : !a
  %y = model.read @y : !a
  // expected-error @below {{comes before a use of the variable's old value}}
  model.write @x = %y : !a
  model.write @y = %x : !a
  return
}

// -----

!a = !model.tensor<[a=4], f32>

model.variable state @x : !a

func.func @an_op_outside_a_kernel() {
  %x = model.read @x : !a
  // expected-error @below {{is in no kernel, so it can't be planned}}
  %y = model.exp %x : !a
  model.write @x = %y : !a
  return
}

// -----

!shard = !model.tensor<[a=4], f32>
!whole = !model.tensor<[a=8], f32>

module attributes {model.entries = {evaluate = "inference"}} {
sharding.mesh ranks 2 zero 3 bucket 1024
model.variable state @x : !shard
model.variable state @y : !whole

exec.kernel @exp [] {
^bb0(%x: !shard):
  %y = model.exp %x : !shard
  model.yield %y : !shard
}

func.func @evaluate() {
  %x = model.read @x : !shard
  %temporary = exec.dispatch @exp(%x) [] : (!shard) -> !shard
  // expected-error @below {{takes a temporary, which an idle rank would lack}}
  %y = sharding.all_gather %temporary : (!shard) -> !whole
  model.write @y = %y : !whole
  return
}
}
