// RUN: ftc-opt %s | ftc-opt | FileCheck %s
// RUN: ftc-opt %s --mlir-print-op-generic | ftc-opt | FileCheck %s

!whole = !model.tensor<[a=7, b=2], f32>
!shard = !model.tensor<[a=3, b=2], f32>

// CHECK: sharding.mesh ranks 3 zero 2 bucket 1024 offload
sharding.mesh ranks 3 zero 2 bucket 1024 offload

// CHECK-LABEL: func @ops
// CHECK-NEXT: %[[WHOLES:.*]]:2 = sharding.all_gather %[[X:[^,]*]], %[[X]]
// CHECK-NEXT: %[[PARTIAL:.*]] = sharding.unreduce %[[X]]
// CHECK-NEXT: sharding.reduce_scatter last %[[PARTIAL]]
// CHECK-NEXT: sharding.all_reduce %[[PARTIAL]]
// CHECK-NEXT: sharding.all_max %[[WHOLES]]#0
// CHECK-NEXT: sharding.broadcast %[[WHOLES]]#1
func.func @ops(%x: !shard) {
  %a, %b = sharding.all_gather %x, %x : (!shard, !shard) -> (!whole, !whole)
  %partial = sharding.unreduce %x : (!shard) -> !whole
  %0 = sharding.reduce_scatter last %partial : (!whole) -> !shard
  %1 = sharding.all_reduce %partial : (!whole) -> !whole
  %2 = sharding.all_max %a : (!whole) -> !whole
  %3 = sharding.broadcast %b : (!whole) -> !whole
  return
}
