// RUN: ftc-opt %s --split-input-file --verify-diagnostics

!double = !model.tensor<[], f64>
func.func @norm_of_order_zero() {
  // expected-error @below {{expects a positive order}}
  %0 = optimizer.gradient_norm 0.0 : !double
  return
}

// -----

!a = !model.tensor<[a=4], f32>
func.func @norm_with_an_axis() {
  // expected-error @below {{must be float with no axes}}
  %0 = optimizer.gradient_norm 2.0 : !a
  return
}

// -----

!a = !model.tensor<[a=4], f32>
!double = !model.tensor<[], f64>
func.func private @rule(!a, !a) -> !a
func.func @missing_parameter(%scale: !double) {
  // expected-error @below {{expects a trainable parameter}}
  optimizer.apply @rule to @w slots [] scale %scale : !double
  return
}

// -----

!a = !model.tensor<[a=4], f32>
!double = !model.tensor<[], f64>
model.variable parameter @w : !a = constant 0.0 frozen
func.func private @rule(!a, !a) -> !a
func.func @frozen_parameter(%scale: !double) {
  // expected-error @below {{expects a trainable parameter}}
  optimizer.apply @rule to @w slots [] scale %scale : !double
  return
}

// -----

!a = !model.tensor<[a=4], f32>
!double = !model.tensor<[], f64>
model.variable parameter @w : !a = constant 0.0
func.func @missing_rule(%scale: !double) {
  // expected-error @below {{expects a rule that returns the parameter and slots}}
  optimizer.apply @rule to @w slots [] scale %scale : !double
  return
}

// -----

!a = !model.tensor<[a=4], f32>
!double = !model.tensor<[], f64>
model.variable parameter @w : !a = constant 0.0
func.func private @rule(!a, !a) -> !a
func.func @slot_is_not_returned(%scale: !double) {
  // expected-error @below {{expects a rule that returns the parameter and slots}}
  optimizer.apply @rule to @w slots ["m"] scale %scale : !double
  return
}

// -----

!a = !model.tensor<[a=4], f32>
!b = !model.tensor<[b=6], f32>
!double = !model.tensor<[], f64>
model.variable parameter @w : !a = constant 0.0
func.func private @rule(!a, !b) -> !a
func.func @gradient_of_another_type(%scale: !double) {
  // expected-error @below {{and keeps their types}}
  optimizer.apply @rule to @w slots [] scale %scale : !double
  return
}

// -----

!a = !model.tensor<[a=4], f32>
!b = !model.tensor<[b=6], f32>
!double = !model.tensor<[], f64>
model.variable parameter @w : !a = constant 0.0
func.func private @rule(!a, !a) -> !b
func.func @weight_changes_type(%scale: !double) {
  // expected-error @below {{and keeps their types}}
  optimizer.apply @rule to @w slots [] scale %scale : !double
  return
}

// -----

!a = !model.tensor<[a=4], f32>
!b = !model.tensor<[b=6], f32>
!double = !model.tensor<[], f64>
model.variable parameter @w : !a = constant 0.0
func.func private @rule(!a, !a, !a) -> (!a, !b)
func.func @slot_changes_type(%scale: !double) {
  // expected-error @below {{and keeps their types}}
  optimizer.apply @rule to @w slots ["m"] scale %scale : !double
  return
}
