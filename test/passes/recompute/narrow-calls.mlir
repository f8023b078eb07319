// RUN: ftc-opt %s --split-input-file --model-narrow-calls --model-simplify --mlir-print-local-scope | FileCheck %s

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!tokens_a_half = !model.tensor<[tokens=?64, a=4], bf16>

// The callee wants only 16 bits, so the cast moves to the caller's kernel.
// CHECK-LABEL: func private @wants_16_bits(%arg0: {{[^)]*}} bf16>)
// CHECK-NEXT: return %arg0
func.func private @wants_16_bits(%x: !tokens_a) -> !tokens_a_half {
  %y = model.cast %x : (!tokens_a) -> !tokens_a_half
  return %y : !tokens_a_half
}

func.func @caller(%x: !tokens_a) -> !tokens_a_half {
  %y = call @wants_16_bits(%x) : (!tokens_a) -> !tokens_a_half
  return %y : !tokens_a_half
}

// -----

!wide = !model.tensor<[tokens=?64, a=4], f32>
!half = !model.tensor<[tokens=?64, a=4], bf16>

// Its result has only 16 bits, and so it is returned in them.
// CHECK-LABEL: func private @widens(
// CHECK-NEXT: return %arg0 {{.*}} bf16>
func.func private @widens(%x: !half) -> !wide {
  %y = model.cast %x : (!half) -> !wide
  return %y : !wide
}

// CHECK-LABEL: func private @narrows(%arg0: {{[^)]*}} bf16>)
// CHECK-NEXT: return %arg0
func.func private @narrows(%x: !wide) -> !half {
  %y = model.cast %x : (!wide) -> !half
  return %y : !half
}

// Both casts move in, since the only caller has 16 bits on either side.
// CHECK-LABEL: func private @between(%arg0: {{[^)]*}} bf16>) -> {{.*}} bf16>
// CHECK-NEXT: model.cast
// CHECK-NEXT: model.tanh
// CHECK-NEXT: model.cast
func.func private @between(%x: !wide) -> !wide {
  %y = model.tanh %x : !wide
  return %y : !wide
}

// CHECK-LABEL: func @chain(
// CHECK-NOT: model.cast
// CHECK: return
func.func @chain(%x: !half) -> !half {
  %a = call @widens(%x) : (!half) -> !wide
  %b = call @between(%a) : (!wide) -> !wide
  %c = call @narrows(%b) : (!wide) -> !half
  return %c : !half
}

// One of its callers needs all 32 bits, in both directions.
// CHECK-LABEL: func private @shared(%arg0: {{[^)]*}} f32>) -> {{.*}} f32>
func.func private @shared(%x: !wide) -> !wide {
  %y = model.tanh %x : !wide
  return %y : !wide
}

func.func @mixed(%x: !half, %exact: !wide) -> (!half, !wide) {
  %a = model.cast %x : (!half) -> !wide
  %b = call @shared(%a) : (!wide) -> !wide
  %c = model.cast %b : (!wide) -> !half
  %d = call @shared(%exact) : (!wide) -> !wide
  return %c, %d : !half, !wide
}

// -----

!a_b = !model.tensor<[a=4, b=6], f32>
!a_b_half = !model.tensor<[a=4, b=6], bf16>

// CHECK-LABEL: func private @weight_is_left_alone(%arg0: {{[^)]*}} f32>)
// CHECK-NEXT: model.cast
func.func private @weight_is_left_alone(%w: !a_b) -> !a_b_half {
  %y = model.cast %w : (!a_b) -> !a_b_half
  return %y : !a_b_half
}

func.func @caller(%w: !a_b) -> !a_b_half {
  %y = call @weight_is_left_alone(%w) : (!a_b) -> !a_b_half
  return %y : !a_b_half
}
