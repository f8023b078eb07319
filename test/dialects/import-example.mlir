// A whole imported recipe, in small: it reads back, and compiles to a plan.
// RUN: ftc-opt %s | ftc-opt | FileCheck %s
// RUN: ftc-opt %s --ftc-pipeline=tokens=64 | FileCheck %s --check-prefix=PLAN

// CHECK: !tokens_embed = !model.tensor<[tokens=?, embed=8], f32>
// CHECK: model.block "layer"
// PLAN: exec.program @accumulate
// PLAN: exec.program @evaluate
// PLAN: exec.program @measure
// PLAN: exec.program @update

!double = !model.tensor<[], f64>
!float = !model.tensor<[], f32>
!ids = !model.tensor<[tokens=?], i32>
!per_row_int = !model.tensor<[rows=?], i32>
!per_row = !model.tensor<[rows=?], f32>
!table = !model.tensor<[vocab=20, embed=8], f32>
!hidden = !model.tensor<[tokens=?, embed=8], f32>
!all_logits = !model.tensor<[tokens=?, vocab=20], f32>
!logits = !model.tensor<[rows=?, vocab=20], f32>

model.variable parameter @table.weight : !table = normal 0.02
model.variable input @"batch/ids" : !ids
model.variable input @"batch/rows" : !per_row_int
model.variable input @"batch/targets" : !per_row_int
model.variable setting @"setting/optimizer.lr" : !double
model.variable metric @"metric/grad_norm" : !double
model.variable metric @"metric/lr" : !double

func.func @accumulate() {
  %table = model.read @table.weight : !table
  %ids = model.read @"batch/ids" : !ids
  %rows = model.read @"batch/rows" : !per_row_int
  %targets = model.read @"batch/targets" : !per_row_int
  %x = model.take %table, %ids along "vocab" : (!table, !ids) -> !hidden
  %y = model.block "layer" {
    %0 = model.tanh %x : !hidden
    model.yield %0 : !hidden
  } : !hidden
  %all = model.dot %y, %table : (!hidden, !table) -> !all_logits
  %logits = model.take %all, %rows along "tokens" : (!all_logits, !per_row_int) -> !logits
  %each = loss.log_prob %logits, %targets : (!logits, !per_row_int) -> !per_row
  %sum = model.sum %each : (!per_row) -> !float
  %wide = model.cast %sum : (!float) -> !double
  %total = loss.total "rows" : !double
  %mean = model.div %wide, %total : (!double, !double) -> !double
  %loss = model.neg %mean : !double
  loss.report "loss" = %loss : !double
  loss.minimize %loss : !double
  return
}

func.func @evaluate() {
  %zero = model.constant 0.0 : !double
  loss.report "loss" = %zero : !double
  return
}

func.func @measure() {
  %norm = optimizer.gradient_norm 2.0 : !double
  %lr = model.read @"setting/optimizer.lr" : !double
  model.write @"metric/grad_norm" = %norm : !double
  model.write @"metric/lr" = %lr : !double
  return
}

func.func private @sgd(%weight: !table, %gradient: !table, %velocity: !table) -> (!table, !table) {
  %lr = model.read @"metric/lr" : !double
  %rate = model.cast %lr : (!double) -> !float
  %next = model.add %velocity, %gradient : (!table, !table) -> !table
  %step = model.mul %next, %rate : (!table, !float) -> !table
  %moved = model.sub %weight, %step : (!table, !table) -> !table
  return %moved, %next : !table, !table
}

func.func @update() {
  %one = model.constant 1.0 : !double
  optimizer.apply @sgd to @table.weight slots ["velocity"] scale %one : !double
  return
}
