// RUN: ftc-opt %s --optimizer-lower --sharding-offload --split-input-file | FileCheck %s

!w = !model.tensor<[a=4], f32>
!double = !model.tensor<[], f64>

// The host holds the weight and its state, and the GPU only clears its gradient.
// CHECK-LABEL: module @the_host_keeps_the_master_weight
module @the_host_keeps_the_master_weight {
  // CHECK-DAG: parameter @w {{.*}} {sharding.host, sharding.sent_to = @"device/w"}
  // CHECK-DAG: state @"state/m/w" {{.*}} {sharding.host}
  // CHECK-DAG: copy @"host/gradient/w" {{.*}} {sharding.fetched_from = @"gradient/w", sharding.host}
  // CHECK-DAG: copy @"host/metric/lr" {{.*}} {sharding.fetched_from = @"metric/lr", sharding.host}
  model.variable parameter @w : !w = constant 1.0
  model.variable metric @"metric/lr" : !double
  sharding.mesh ranks 1 zero 0 bucket 1 offload

  // CHECK: func @evaluate
  // CHECK-NEXT:  model.read @"device/w"
  func.func @evaluate() {
    %w = model.read @w : !w
    return
  }

  func.func private @rule(%w: !w, %g: !w, %m: !w) -> (!w, !w) {
    %new = model.sub %w, %m : (!w, !w) -> !w
    return %new, %g : !w, !w
  }

  // CHECK: func @update.host() attributes {sharding.host}
  // CHECK:       model.read @"host/metric/lr"
  // CHECK:       call @rule.update
  // CHECK:       model.write @w

  // CHECK: func @update()
  // CHECK-NOT:   call
  // CHECK:       model.write @"gradient/w"
  // CHECK-NEXT:  return
  func.func @update() {
    %rate = model.read @"metric/lr" : !double
    optimizer.apply @rule to @w slots ["m"] scale %rate : !double
    return
  }
}

// -----

!w = !model.tensor<[a=4], f32>
!scalar = !model.tensor<[], f32>
!double = !model.tensor<[], f64>

// CHECK-LABEL: module @a_rule_with_a_product_stays_on_the_gpu
module @a_rule_with_a_product_stays_on_the_gpu {
  model.variable parameter @w : !w = constant 1.0
  sharding.mesh ranks 1 zero 0 bucket 1 offload

  // CHECK-NOT: host
  // CHECK: call @rule.update
  func.func private @rule(%w: !w, %g: !w) -> !w {
    %length = model.dot %g, %g : (!w, !w) -> !scalar
    %new = model.div %g, %length : (!w, !scalar) -> !w
    return %new : !w
  }

  func.func @update(%scale: !double) {
    optimizer.apply @rule to @w slots [] scale %scale : !double
    return
  }
}

// -----

!w = !model.tensor<[a=4], f32>
!double = !model.tensor<[], f64>

// CHECK-LABEL: module @nothing_moves_unless_asked
module @nothing_moves_unless_asked {
  model.variable parameter @w : !w = constant 1.0
  sharding.mesh ranks 1 zero 0 bucket 1

  // CHECK-NOT: host
  // CHECK: call @rule.update
  func.func private @rule(%w: !w, %g: !w) -> !w {
    return %g : !w
  }

  func.func @update(%scale: !double) {
    optimizer.apply @rule to @w slots [] scale %scale : !double
    return
  }
}
