// DEFINE: %{recompute} = ftc-opt %s --model-differentiate --model-simplify --model-recompute=count
// RUN: %{recompute}=1 | FileCheck %s --check-prefixes=CHECK,ONE
// RUN: %{recompute}=2 | FileCheck %s --check-prefixes=CHECK,TWO
// RUN: %{recompute}=3 | FileCheck %s --check-prefixes=CHECK,THREE

!scalar = !model.tensor<[], f32>
!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!tokens_b = !model.tensor<[tokens=?64, b=32], f32>
!b_a = !model.tensor<[b=32, a=4], f32>

model.variable parameter @first : !b_a = normal 1.0
model.variable parameter @second : !b_a = normal 1.0
model.variable parameter @start : !model.tensor<[a=4], f32> = normal 1.0

// Both products cost the same, and the first frees eight times as much.
func.func private @layer(%x: !tokens_a, %w: !b_a) -> !tokens_a {
  %wide = model.dot %x, %w : (!tokens_a, !b_a) -> !tokens_b
  %hidden = model.tanh %wide : !tokens_b
  %narrow = model.dot %hidden, %w : (!tokens_b, !b_a) -> !tokens_a
  %y = model.tanh %narrow : !tokens_a
  return %y : !tokens_a
}

// A call returns its result, and then what it saves. The earlier one gives up
// its value first, since that would live the longer.
// CHECK-LABEL: func @the_cheapest_bytes_go_first
// ONE:         call @layer.forward{{.*}} -> (!tokens_a, !tokens_a){{$}}
// ONE:         call @layer.forward{{.*}} -> (!tokens_a, !tokens_a, !tokens_b)
// TWO-COUNT-2: call @layer.forward({{.*}} -> (!tokens_a, !tokens_a){{$}}
// THREE:       call @layer({{.*}} -> !tokens_a
// THREE:       call @layer.forward({{.*}} -> (!tokens_a, !tokens_a){{$}}
func.func @the_cheapest_bytes_go_first(%x: !tokens_a) {
  %start = model.read @start : !model.tensor<[a=4], f32>
  %first = model.read @first : !b_a
  %second = model.read @second : !b_a
  %0 = model.add %x, %start : (!tokens_a, !model.tensor<[a=4], f32>) -> !tokens_a
  %1 = call @layer(%0, %first) : (!tokens_a, !b_a) -> !tokens_a
  %2 = call @layer(%1, %second) : (!tokens_a, !b_a) -> !tokens_a
  %loss = model.sum %2 : (!tokens_a) -> !scalar
  loss.minimize %loss : !scalar
  return
}
