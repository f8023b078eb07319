// RUN: ftc-opt %s --split-input-file --verify-diagnostics

!a = !model.tensor<[a=4], f32>
func.func @total_with_an_axis() {
  // expected-error @below {{must be float with no axes}}
  %0 = loss.total "rows" : !a
  return
}

// -----

!a = !model.tensor<[a=4], f32>
func.func @report_of_a_vector(%x: !a) {
  // expected-error @below {{must be float with no axes}}
  loss.report "x" = %x : !a
  return
}

// -----

!int = !model.tensor<[], i32>
func.func @minimize_an_integer(%x: !int) {
  // expected-error @below {{must be float with no axes}}
  loss.minimize %x : !int
  return
}

// -----

!ab = !model.tensor<[a=4, b=6], f32>
!a = !model.tensor<[a=4], f32>
func.func @float_targets(%x: !ab, %y: !a) {
  // expected-error @below {{must be tensor of i32}}
  %0 = loss.log_prob %x, %y : (!ab, !a) -> !a
  return
}

// -----

!ab = !model.tensor<[a=4, b=6], f32>
!a_int = !model.tensor<[a=4], i32>
!b = !model.tensor<[b=6], f32>
func.func @result_of_other_axes(%x: !ab, %y: !a_int) {
  // expected-error @below {{must have the targets' axes and the logits' elements}}
  %0 = loss.log_prob %x, %y : (!ab, !a_int) -> !b
  return
}

// -----

!ab = !model.tensor<[a=4, b=6], f32>
!a_int = !model.tensor<[a=4], i32>
!a_double = !model.tensor<[a=4], f64>
func.func @result_of_other_elements(%x: !ab, %y: !a_int) {
  // expected-error @below {{must have the targets' axes and the logits' elements}}
  %0 = loss.log_prob %x, %y : (!ab, !a_int) -> !a_double
  return
}

// -----

!a = !model.tensor<[a=4], f32>
!a_int = !model.tensor<[a=4], i32>
func.func @no_classes(%x: !a, %y: !a_int) {
  // expected-error @below {{expects logits with one more axis, a static one}}
  %0 = loss.log_prob %x, %y : (!a, !a_int) -> !a
  return
}

// -----

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!a_int = !model.tensor<[a=4], i32>
!a = !model.tensor<[a=4], f32>
func.func @dynamic_classes(%x: !tokens_a, %y: !a_int) {
  // expected-error @below {{expects logits with one more axis, a static one}}
  %0 = loss.log_prob %x, %y : (!tokens_a, !a_int) -> !a
  return
}

// -----

!b = !model.tensor<[b=6], f32>
!a_int = !model.tensor<[a=4], i32>
!a = !model.tensor<[a=4], f32>
func.func @targets_beyond_the_logits(%x: !b, %y: !a_int) {
  // expected-error @below {{to have the axis "a"}}
  %0 = loss.log_prob %x, %y : (!b, !a_int) -> !a
  return
}
