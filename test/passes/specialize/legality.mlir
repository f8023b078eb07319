// RUN: ftc-opt %s --check-legality=phase=specialize --split-input-file --verify-diagnostics

!tokens_int = !model.tensor<[tokens=?64], i32>

func.func @a_bounded_axis() {
  %y = model.iota : !tokens_int
  return
}

// -----

!unbounded = !model.tensor<[tokens=?], i32>

func.func @a_result_without_a_bound() {
  // expected-error @below {{every dynamic axis has a bound}}
  %y = model.iota : !unbounded
  return
}

// -----

!unbounded = !model.tensor<[tokens=?], i32>

// expected-error @below {{every dynamic axis has a bound}}
model.variable input @a_variable_without_a_bound : !unbounded

// -----

!a = !model.tensor<[a=4], f32>
!scalar = !model.tensor<[], f32>

func.func @an_earlier_promise_still_holds(%x: !a) {
  // expected-error @below {{after the phase specialize, when no block}}
  %y = loss.pass_sum %x : (!a) -> !scalar
  return
}
