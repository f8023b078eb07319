// RUN: ftc-opt %s --split-input-file --verify-diagnostics | FileCheck %s

// CHECK: model.counts = {examples = "examples", frames = "elements"}
// CHECK-SAME: model.entries = {accumulate = "micro_batch"}
module @any_names attributes {
    model.counts = {examples = "examples", frames = "elements"},
    model.entries = {accumulate = "micro_batch"}} {
  model.variable input @sound : !model.tensor<[frames=?], f32>
  func.func @accumulate() { return }
}

// -----

// expected-error @below {{model.counts maps a module's names to one of examples, elements}}
module @an_unknown_kind attributes {model.counts = {examples = "words"}} {}

// -----

// expected-error @below {{must declare the examples}}
module @no_examples attributes {model.counts = {tokens = "elements"}} {}

// -----

module @an_undeclared_count attributes {model.counts = {examples = "examples"}} {
  // expected-error @below {{follows the count "tokens", which model.counts lacks}}
  model.variable input @ids : !model.tensor<[tokens=?], i32>
}

// -----

// expected-error @below {{names "update", which is no public function}}
module @a_private_entry attributes {model.entries = {update = "step"}} {
  func.func private @update() { return }
}

// -----

// expected-error @below {{model.entries maps a module's names}}
func.func @not_on_a_module() attributes {model.entries = {}} { return }
