// RUN: ftc-opt %s --model-split-concatenations --model-simplify --split-input-file | FileCheck %s

!a = !model.tensor<[examples=?2, height=5, width=5, channel=1], f32>
!b = !model.tensor<[examples=?2, height=5, width=5, channel=3], f32>
!w = !model.tensor<[out=6, down=3, across=3, in=4], f32>
!y = !model.tensor<[examples=?2, height=5, width=5, channel=6], f32>
!x = !model.tensor<[examples=?2, height=5, width=5, channel=4], f32>

// Each part of a skip connection meets its own slice of the filter.
// CHECK-LABEL: func @each_part_is_convolved
// CHECK-NEXT: %[[FIRST:.*]] = model.slice %arg2 along "in" {start = 0
// CHECK-NEXT: %[[SUM:.*]] = model.convolution output %arg0, %[[FIRST]] {
// CHECK-NEXT: %[[SECOND:.*]] = model.slice %arg2 along "in" {start = 1
// CHECK-NEXT: model.convolution output %arg1, %[[SECOND]], %[[SUM]] {
func.func @each_part_is_convolved(%a: !a, %b: !b, %w: !w) -> !y {
  %left = model.pad %a along "channel" {start = 0} : (!a) -> !x
  %right = model.pad %b along "channel" {start = 1} : (!b) -> !x
  %x = model.add %left, %right : (!x, !x) -> !x
  %y = model.convolution output %x, %w {stride = array<i64: 1, 1>, padding = array<i64: 1, 1>, dilation = array<i64: 1, 1>} : (!x, !w) -> !y
  return %y : !y
}

// -----

!a = !model.tensor<[examples=?2, height=5, width=5, channel=1], f32>
!b = !model.tensor<[examples=?2, height=5, width=5, channel=3], f32>
!half = !model.tensor<[out=6, down=3, across=3, in=2], f32>
!y = !model.tensor<[examples=?2, height=5, width=5, channel=6], f32>
!x = !model.tensor<[examples=?2, height=5, width=5, channel=4], f32>

// A group may lie across both parts.
// CHECK-LABEL: func @a_grouped_convolution_is_kept
// CHECK: model.add
// CHECK-NOT: model.slice
func.func @a_grouped_convolution_is_kept(%a: !a, %b: !b, %w: !half) -> !y {
  %left = model.pad %a along "channel" {start = 0} : (!a) -> !x
  %right = model.pad %b along "channel" {start = 1} : (!b) -> !x
  %x = model.add %left, %right : (!x, !x) -> !x
  %y = model.convolution output %x, %w {stride = array<i64: 1, 1>, padding = array<i64: 1, 1>, dilation = array<i64: 1, 1>} : (!x, !half) -> !y
  return %y : !y
}

// -----

!a = !model.tensor<[examples=?2, height=5, width=5, channel=1], f32>
!x = !model.tensor<[examples=?2, height=5, width=5, channel=4], f32>
!w = !model.tensor<[out=6, down=3, across=3, in=4], f32>
!y = !model.tensor<[examples=?2, height=5, width=5, channel=6], f32>

// CHECK-LABEL: func @a_sum_is_no_concatenation
// CHECK-NOT: model.slice
// CHECK: return
func.func @a_sum_is_no_concatenation(%a: !a, %other: !x, %w: !w) -> !y {
  %left = model.pad %a along "channel" {start = 0} : (!a) -> !x
  %x = model.add %left, %other : (!x, !x) -> !x
  %y = model.convolution output %x, %w {stride = array<i64: 1, 1>, padding = array<i64: 1, 1>, dilation = array<i64: 1, 1>} : (!x, !w) -> !y
  return %y : !y
}
