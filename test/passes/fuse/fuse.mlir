// RUN: ftc-opt %s --exec-fuse --split-input-file \
// RUN:   | FileCheck %s --implicit-check-not=exec.fusion
// RUN: ftc-opt %s --exec-fuse=separate --split-input-file | FileCheck %s --check-prefix=SEPARATE

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!tokens = !model.tensor<[tokens=?64], f32>

// A reduction within a row and its users are one kernel, with one result.
// CHECK-LABEL: func @a_norm_is_one_kernel
// CHECK-NEXT: exec.fusion
// CHECK: model.sum
// CHECK: model.rsqrt
// CHECK: } : (!tokens_a) -> !tokens_a
// SEPARATE-LABEL: func @a_norm_is_one_kernel
// SEPARATE-COUNT-4: exec.fusion
// SEPARATE-LABEL: func @a_product_divides_kernels
func.func @a_norm_is_one_kernel(%x: !tokens_a) -> !tokens_a {
  %squares = model.mul %x, %x : (!tokens_a, !tokens_a) -> !tokens_a
  %sum = model.sum %squares : (!tokens_a) -> !tokens
  %scale = model.rsqrt %sum : !tokens
  %y = model.mul %x, %scale : (!tokens_a, !tokens) -> !tokens_a
  return %y : !tokens_a
}

// -----

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!b_a = !model.tensor<[b=6, a=4], f32>
!tokens_b = !model.tensor<[tokens=?64, b=6], f32>

// CHECK-LABEL: func @a_product_divides_kernels
// CHECK: %[[BEFORE:.*]] = exec.fusion
// CHECK: %[[PRODUCT:.*]] = exec.product %[[BEFORE]],
// CHECK: exec.fusion(%[[PRODUCT]])
func.func @a_product_divides_kernels(%x: !tokens_a, %w: !b_a) -> !tokens_b {
  %before = model.exp %x : !tokens_a
  %product = exec.product %before, %w : (!tokens_a, !b_a) -> !tokens_b
  %after = model.tanh %product : !tokens_b
  return %after : !tokens_b
}

// -----

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!a = !model.tensor<[a=4], f32>

// A sum over rows starts in the kernel that makes them.
// CHECK-LABEL: func @a_sum_over_rows_has_two_halves
// CHECK: exec.fusion
// CHECK:   model.exp
// CHECK:   exec.partial_sum {{.*}} -> !parts_a
// CHECK: exec.fusion
// CHECK:   model.sum {{.*}} : (!parts_a) -> !a
func.func @a_sum_over_rows_has_two_halves(%x: !tokens_a) -> (!tokens_a, !a) {
  %y = model.exp %x : !tokens_a
  %sum = model.sum %y : (!tokens_a) -> !a
  return %y, %sum : !tokens_a, !a
}

// -----

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!tokens_int = !model.tensor<[tokens=?64], i32>
!tokens = !model.tensor<[tokens=?64], f32>

// Another row's sum may belong to another thread, so it needs a second kernel.
// CHECK-LABEL: func @a_lookup_across_rows_waits
// CHECK: exec.fusion
// CHECK:   model.sum
// CHECK: exec.fusion
// CHECK:   model.take
func.func @a_lookup_across_rows_waits(%x: !tokens_a, %others: !tokens_int) -> !tokens_a {
  %sum = model.sum %x : (!tokens_a) -> !tokens
  %theirs = model.take %sum, %others along "tokens" : (!tokens, !tokens_int) -> !tokens
  %y = model.mul %x, %theirs : (!tokens_a, !tokens) -> !tokens_a
  return %y : !tokens_a
}

// -----

!b_a = !model.tensor<[b=6, a=4], f32>
!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!tokens_int = !model.tensor<[tokens=?64], i32>

// CHECK-LABEL: func @scatter_stays_alone
// CHECK: exec.fusion
// CHECK:   model.exp
// CHECK: exec.fusion
// CHECK-NEXT: ^bb0
// CHECK-NEXT: model.scatter_add
// CHECK-NEXT: model.yield
func.func @scatter_stays_alone(%base: !b_a, %x: !tokens_a, %ids: !tokens_int) -> !b_a {
  %y = model.exp %x : !tokens_a
  %sum = model.scatter_add %base, %y, %ids along "b" : (!b_a, !tokens_a, !tokens_int) -> !b_a
  return %sum : !b_a
}

// -----

!tokens_flat = !model.tensor<[tokens=?64, flat=24], f32>
!tokens_a_b = !model.tensor<[tokens=?64, a=4, b=6], f32>

// CHECK-LABEL: func @moving_elements_costs_no_kernel
// CHECK-NEXT: exec.fusion
// CHECK: model.reshape
// CHECK: model.flip
// CHECK: model.exp
func.func @moving_elements_costs_no_kernel(%x: !tokens_flat) -> !tokens_a_b {
  %split = model.reshape %x : (!tokens_flat) -> !tokens_a_b
  %flipped = model.flip %split along "a" : (!tokens_a_b) -> !tokens_a_b
  %y = model.exp %flipped : !tokens_a_b
  return %y : !tokens_a_b
}

// -----

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!a = !model.tensor<[a=4], f32>

// CHECK-LABEL: func @what_every_row_needs_is_made_once
// CHECK-NEXT: %[[SCALE:.*]] = exec.fusion
// CHECK: model.exp
// CHECK: exec.fusion({{.*}}%[[SCALE]]
// CHECK-NOT: model.exp
// CHECK: return
func.func @what_every_row_needs_is_made_once(%x: !tokens_a, %w: !a) -> !tokens_a {
  %scale = model.exp %w : !a
  %y = model.mul %x, %scale : (!tokens_a, !a) -> !tokens_a
  return %y : !tokens_a
}

// -----

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>

// CHECK-LABEL: func @work_on_the_same_data_shares_a_kernel
// CHECK-NEXT: exec.fusion
// CHECK: } : (!tokens_a) -> (!tokens_a, !tokens_a)
func.func @work_on_the_same_data_shares_a_kernel(%x: !tokens_a) -> (!tokens_a, !tokens_a) {
  %first = model.exp %x : !tokens_a
  %second = model.tanh %x : !tokens_a
  return %first, %second : !tokens_a, !tokens_a
}

// -----

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>

// CHECK-LABEL: func @work_on_other_data_does_not
// CHECK-COUNT-2: exec.fusion
func.func @work_on_other_data_does_not(%x: !tokens_a, %y: !tokens_a) -> (!tokens_a, !tokens_a) {
  %first = model.exp %x : !tokens_a
  %second = model.tanh %y : !tokens_a
  return %first, %second : !tokens_a, !tokens_a
}

// -----

!tokens_flat = !model.tensor<[tokens=?64, flat=24], f32>
!tokens_a_b = !model.tensor<[tokens=?64, a=4, b=6], f32>

// CHECK-LABEL: func @a_reshape_alone_is_a_view
// CHECK-NEXT: exec.fusion
// CHECK: } : (!tokens_flat) -> !tokens_flat
// CHECK-NEXT: model.reshape
func.func @a_reshape_alone_is_a_view(%x: !tokens_flat) -> !tokens_a_b {
  %y = model.exp %x : !tokens_flat
  %split = model.reshape %y : (!tokens_flat) -> !tokens_a_b
  return %split : !tokens_a_b
}

// -----

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>

// The planner may overwrite the original.
// CHECK-LABEL: func @a_returned_argument_is_copied
// CHECK-NEXT: exec.fusion
// CHECK: model.broadcast
func.func @a_returned_argument_is_copied(%x: !tokens_a) -> !tokens_a {
  return %x : !tokens_a
}

// -----

!image = !model.tensor<[examples=?2, height=5, width=5, channel=4], f32>
!channel = !model.tensor<[channel=4], f32>

// Both statistics are read with the lines of all images shared among the items.
// CHECK-LABEL: func @batch_norm_reads_an_image_once
// CHECK-NEXT: exec.fusion
// CHECK-COUNT-2: exec.partial_sum {{.*}} -> !parts_channel
// CHECK: exec.fusion
// CHECK-COUNT-2: model.sum
func.func @batch_norm_reads_an_image_once(%x: !image) -> (!channel, !channel) {
  %sum = model.sum %x : (!image) -> !channel
  %square = model.mul %x, %x : (!image, !image) -> !image
  %squares = model.sum %square : (!image) -> !channel
  return %sum, %squares : !channel, !channel
}

// -----

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>

// CHECK-LABEL: func @an_op_with_its_own_loop_stays_alone
// CHECK: exec.fusion
// CHECK:   model.exp
// CHECK: exec.fusion
// CHECK-NEXT: ^bb0
// CHECK-NEXT: model.cumsum
// CHECK-NEXT: model.yield
func.func @an_op_with_its_own_loop_stays_alone(%x: !tokens_a) -> !tokens_a {
  %y = model.exp %x : !tokens_a
  %sums = model.cumsum %y along "a" {reverse = false} : (!tokens_a) -> !tokens_a
  return %sums : !tokens_a
}
