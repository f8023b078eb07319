// RUN: ftc-opt %s --optimizer-lower > %t
// RUN: FileCheck %s < %t --implicit-check-not=' optimizer.' --implicit-check-not=/fixed
// RUN: FileCheck %s < %t --check-prefix=NORM

!double = !model.tensor<[], f64>
!a = !model.tensor<[a=4], f32>

// CHECK-DAG: model.variable gradient @"gradient/u" : !a
// CHECK-DAG: model.variable state @"state/velocity/u" : !a
// CHECK-DAG: model.variable state @"state/velocity/w" : !a
model.variable parameter @u : !a = constant 1.0
model.variable parameter @w : !a = constant 1.0
model.variable parameter @fixed : !a = constant 1.0 frozen

// One function scales the gradient, applies the rule and clears the gradient.
// CHECK:     func private @sgd.update(%[[WEIGHT:[^:]*]]: !a, %[[GRADIENT:[^:]*]]: !a, %[[VELOCITY:[^:]*]]: !a,
// CHECK-DAG:   %[[SCALED:.*]] = model.mul %[[GRADIENT]],
// CHECK-DAG:   %[[NEXT:.*]] = model.add %[[VELOCITY]], %[[SCALED]]
// CHECK-DAG:   model.sub %[[WEIGHT]], %[[NEXT]]
// CHECK-DAG:   %[[ZEROS:.*]] = model.broadcast %{{.*}} : (!scalar) -> !a
// CHECK:       return %{{[^,]*}}, %[[ZEROS]],
func.func private @sgd(%weight: !a, %gradient: !a, %velocity: !a) -> (!a, !a) {
  %next = model.add %velocity, %gradient : (!a, !a) -> !a
  %moved = model.sub %weight, %next : (!a, !a) -> !a
  return %moved, %next : !a, !a
}

// CHECK-LABEL: func @update
// CHECK:     %[[U:.*]]:3 = call @sgd.update(
// CHECK-DAG: model.write @u = %[[U]]#0
// CHECK-DAG: model.write @"gradient/u" = %[[U]]#1
// CHECK-DAG: model.write @"state/velocity/u" = %[[U]]#2
// CHECK:     call @sgd.update(
func.func @update(%scale: !double) {
  optimizer.apply @sgd to @u slots ["velocity"] scale %scale : !double
  optimizer.apply @sgd to @w slots ["velocity"] scale %scale : !double
  return
}

// Gradients of one shape share a sum.
// NORM:      func private @[[SQUARES:norm_term[^(]*]](%[[G:[^:]*]]: !a, %[[H:[^:]*]]: !a,
// NORM-NEXT:   model.mul %[[G]], %[[G]]
// NORM-NEXT:   model.mul %[[H]], %[[H]]
// NORM-NEXT:   model.add
// NORM-NEXT:   model.sum
// NORM:      func @euclidean
// NORM:        %[[OF_U:.*]] = model.read @"gradient/u"
// NORM:        %[[OF_W:.*]] = model.read @"gradient/w"
// NORM:        %[[BOTH:.*]] = call @[[SQUARES]](%[[OF_U]], %[[OF_W]],
// NORM:        model.pow %[[BOTH]],
func.func @euclidean() -> !double {
  %norm = optimizer.gradient_norm 2.0 : !double
  return %norm : !double
}

// NORM:      func private @norm_term
// NORM-NEXT:   model.abs
// NORM-NEXT:   model.abs
// NORM-NEXT:   model.maximum
// NORM-NEXT:   model.max %
// NORM:      func @largest
// NORM-NOT:    model.pow
func.func @largest() -> !double {
  %norm = optimizer.gradient_norm 0x7FF0000000000000 : !double
  return %norm : !double
}
