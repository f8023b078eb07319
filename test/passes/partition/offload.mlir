// RUN: ftc-opt %s --optimizer-lower --sharding-offload | FileCheck %s

!w = !model.tensor<[a=4], f32>
!double = !model.tensor<[], f64>

// CHECK-DAG: parameter @w {{.*}} {sharding.host, sharding.sent_to = @"device/w"}
// CHECK-DAG: state @"state/m/w" {{.*}} {sharding.host}
// CHECK-DAG: copy @"host/gradient/w" {{.*}} {sharding.fetched_from = @"gradient/w", sharding.host}
// CHECK-DAG: copy @"host/metric/lr" {{.*}} {sharding.fetched_from = @"metric/lr", sharding.host}
model.variable parameter @w : !w = constant 1.0
model.variable metric @"metric/lr" : !double
sharding.mesh ranks 1 zero 0 bucket 1 offload

// CHECK-LABEL: func @evaluate
// CHECK-NEXT:  model.read @"device/w"
func.func @evaluate() {
  %w = model.read @w : !w
  return
}

func.func private @rule(%w: !w, %g: !w, %m: !w) -> (!w, !w) {
  %new = model.sub %w, %m : (!w, !w) -> !w
  return %new, %g : !w, !w
}

// CHECK-LABEL: func @update.host() attributes {sharding.host}
// CHECK:       model.read @"host/metric/lr"
// CHECK:       call @rule.update
// CHECK:       model.write @w

// The GPU only clears its gradient.
// CHECK-LABEL: func @update()
// CHECK-NOT:   call
// CHECK:       model.write @"gradient/w"
// CHECK-NEXT:  return
func.func @update() {
  %rate = model.read @"metric/lr" : !double
  optimizer.apply @rule to @w slots ["m"] scale %rate : !double
  return
}
