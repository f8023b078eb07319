// RUN: ftc-opt %s --model-decompose-convolutions --split-input-file \
// RUN:   | FileCheck %s --implicit-check-not=model.convolution

!x = !model.tensor<[examples=?2, height=5, width=5, channel=4], f32>
!w = !model.tensor<[out=6, down=3, across=3, in=4], f32>
!y = !model.tensor<[examples=?2, height=5, width=5, channel=6], f32>

// A convolution is a product of the filter with windows of the image.
// CHECK-LABEL: func @the_output_gathers_windows
// CHECK: model.take {{.*}} along "height"
// CHECK: model.take {{.*}} along "width"
// CHECK: model.dot {{.*}} -> !examples_out_height_out_width_group_out
func.func @the_output_gathers_windows(%x: !x, %w: !w) -> !y {
  %y = model.convolution output %x, %w {stride = array<i64: 1, 1>, padding = array<i64: 1, 1>, dilation = array<i64: 1, 1>} : (!x, !w) -> !y
  return %y : !y
}

// -----

!w = !model.tensor<[out=6, down=3, across=3, in=4], f32>
!y = !model.tensor<[examples=?2, height=5, width=5, channel=6], f32>
!x = !model.tensor<[examples=?2, height=5, width=5, channel=4], f32>

// CHECK-LABEL: func @the_input_scatters_windows
// CHECK: model.dot
// CHECK: model.scatter_add {{.*}} along "width"
// CHECK: model.scatter_add {{.*}} along "height"
func.func @the_input_scatters_windows(%w: !w, %y: !y) -> !x {
  %x = model.convolution input %w, %y {stride = array<i64: 1, 1>, padding = array<i64: 1, 1>, dilation = array<i64: 1, 1>} : (!w, !y) -> !x
  return %x : !x
}

// -----

!x = !model.tensor<[examples=?2, height=5, width=5, channel=4], f32>
!y = !model.tensor<[examples=?2, height=5, width=5, channel=6], f32>
!w = !model.tensor<[out=6, down=3, across=3, in=4], f32>

// CHECK-LABEL: func @the_filter_adds_to_its_base
// CHECK: model.dot {{.*}} -> !group_out_kernel_height_kernel_width_in
// CHECK: model.add %arg2,
func.func @the_filter_adds_to_its_base(%x: !x, %y: !y, %base: !w) -> !w {
  %w = model.convolution filter %x, %y, %base {stride = array<i64: 1, 1>, padding = array<i64: 1, 1>, dilation = array<i64: 1, 1>} : (!x, !y, !w) -> !w
  return %w : !w
}
