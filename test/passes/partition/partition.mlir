// RUN: sed 's/zero 3/zero 0/' %s | ftc-opt --sharding-partition | FileCheck %s --check-prefixes=ALL,ZERO0
// RUN: sed 's/zero 3/zero 1/' %s | ftc-opt --sharding-partition | FileCheck %s --check-prefixes=ALL,SPLIT,ZERO1
// RUN: ftc-opt %s --sharding-partition | FileCheck %s --check-prefixes=ALL,SPLIT,ZERO3

!w = !model.tensor<[a=7], f32>
!float = !model.tensor<[], f32>
!double = !model.tensor<[], f64>

// ZERO0-NOT: sharding.whole_rows
// SPLIT:     parameter @w {{.*}} {sharding.whole_rows = 7 : i64}
// SPLIT:     gradient @"gradient/w" {{.*}} {sharding.whole_rows = 7 : i64}
model.variable parameter @w : !w = constant 1.0
model.variable gradient @"gradient/w" : !w
model.variable metric @"metric/loss" : !double
sharding.mesh ranks 3 zero 3 bucket 1

// ALL-LABEL: func @accumulate
// ZERO0:      %[[SUM:.*]] = sharding.all_reduce last
// ZERO1:      model.read @"whole/w"
// ZERO1:      model.read @"partial/w"
// ZERO1:      %[[SUM:.*]] = sharding.reduce_scatter last %[[PARTIAL:[^ ]*]]
// ZERO1-NEXT: model.write @"partial/w" = %[[PARTIAL]]
// ZERO3:      sharding.all_gather
// ZERO3:      sharding.unreduce
// ZERO3:      %[[SUM:.*]] = sharding.reduce_scatter %
// ALL-NEXT:   model.write @"gradient/w" = %[[SUM]]
func.func @accumulate() {
  %w = model.read @w : !w
  %before = model.read @"gradient/w" : !w
  %after = model.add %before, %w : (!w, !w) -> !w
  model.write @"gradient/w" = %after : !w
  %loss = model.constant 1.0 : !double
  model.write @"metric/loss" = %loss : !double
  return
}

// The last rank's two spare rows are left out of the sum.
// ALL-LABEL:  func private @rule
// SPLIT:      model.read @"step/rank"
// SPLIT:      %[[KEPT:.*]] = model.select
// SPLIT-NEXT: %[[PART:.*]] = model.sum %[[KEPT]]
// SPLIT-NEXT: %[[TOTAL:.*]] = sharding.all_reduce %[[PART]]
// SPLIT-NEXT: model.sub %{{.*}}, %[[TOTAL]]
func.func private @rule(%w: !w, %g: !w) -> !w {
  %total = model.sum %g : (!w) -> !float
  %new = model.sub %w, %total : (!w, !float) -> !w
  return %new : !w
}

// ZERO1: func @gather
// ZERO1: sharding.all_gather
// ZERO1: model.write @"whole/w"
// ALL:   func @combine
// ALL:   sharding.all_reduce
// ALL:   func @update
// ZERO1: model.write @"partial/w"
func.func @update() {
  %one = model.constant 1.0 : !double
  optimizer.apply @rule to @w slots [] scale %one : !double
  return
}
