// RUN: ftc-opt %s --model-decompose-convolutions | FileCheck %s --implicit-check-not=model.convolution

!x = !model.tensor<[examples=?2, height=5, width=5, channel=4], f32>
!w = !model.tensor<[out=6, down=3, across=3, in=4], f32>
!y = !model.tensor<[examples=?2, height=5, width=5, channel=6], f32>

// CHECK-LABEL: func @output
// CHECK: model.take {{.*}} along "height"
// CHECK: model.take {{.*}} along "width"
// CHECK: model.dot {{.*}} -> !examples_out_height_out_width_group_out
func.func @output(%x: !x, %w: !w) -> !y {
  %y = model.convolution output %x, %w {stride = array<i64: 1, 1>, padding = array<i64: 1, 1>, dilation = array<i64: 1, 1>} : (!x, !w) -> !y
  return %y : !y
}

// CHECK-LABEL: func @input
// CHECK: model.dot
// CHECK: model.scatter_add {{.*}} along "width"
// CHECK: model.scatter_add {{.*}} along "height"
func.func @input(%w: !w, %y: !y) -> !x {
  %x = model.convolution input %w, %y {stride = array<i64: 1, 1>, padding = array<i64: 1, 1>, dilation = array<i64: 1, 1>} : (!w, !y) -> !x
  return %x : !x
}

// CHECK-LABEL: func @filter
// CHECK: model.dot {{.*}} -> !group_out_kernel_height_kernel_width_in
// CHECK: model.add %arg2,
func.func @filter(%x: !x, %y: !y, %base: !w) -> !w {
  %w = model.convolution filter %x, %y, %base {stride = array<i64: 1, 1>, padding = array<i64: 1, 1>, dilation = array<i64: 1, 1>} : (!x, !y, !w) -> !w
  return %w : !w
}
