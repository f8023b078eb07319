// RUN: ftc-opt %s --check-legality=phase=fuse --split-input-file --verify-diagnostics

!a_b = !model.tensor<[a=4, b=6], f32>
!flat = !model.tensor<[flat=24], f32>

func.func @a_view_needs_no_kernel(%x: !a_b) {
  %y = model.reshape %x : (!a_b) -> !flat
  return
}

// -----

!scalar = !model.tensor<[], f32>

func.func @arithmetic_outside_a_kernel(%x: !scalar) {
  // expected-error @below {{all arithmetic is in a kernel or a library call}}
  %y = model.exp %x : !scalar
  return
}

// -----

!a = !model.tensor<[a=4], f32>
!a_int = !model.tensor<[a=4], i32>

func.func @a_scatter_among_other_ops(%x: !a, %ids: !a_int) {
  // expected-error @below {{'exec.fusion' op may not be left}}
  %y = exec.fusion(%x, %ids) {
  ^bb0(%base: !a, %at: !a_int):
    %exp = model.exp %base : !a
    %sum = model.scatter_add %base, %exp, %at along "a" : (!a, !a, !a_int) -> !a
    model.yield %sum : !a
  } : (!a, !a_int) -> !a
  return
}
