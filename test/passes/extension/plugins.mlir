// DEFINE: %{load} = ftc-opt %s --load-pass-plugin %{plugins}/libTestPlugin.so
// RUN: %{load} --run-extensions=hook=before-differentiate --run-extensions=hook=before-fuse 2> %t | FileCheck %s
// RUN: FileCheck %s --check-prefix=SAID < %t

!x = !model.tensor<[tokens=?8, embed=4], f32>
!ids = !model.tensor<[tokens=?8], i32>
!scores = !model.tensor<[tokens=?8], f32>

// CHECK-LABEL: func.func @changed
// CHECK: model.take
// CHECK: model.dot
// CHECK: model.exp
func.func @changed(%x: !x) -> !x {
  %y = model.exp %x : !x
  return %y : !x
}

func.func @kept(%x: !x, %ids: !ids) -> !scores {
  %y = loss.log_prob %x, %ids : (!x, !ids) -> !scores
  return %y : !scores
}

// SAID: remark: seen
// SAID: warning: idle ({{.*}}libTestPlugin.so) changed nothing
// SAID-NEXT: warning: idle ({{.*}}) never ran, as no phase with its hook did
// SAID-NEXT: note: detour ({{.*}}) changed 1 function at before-fuse

// RUN: not %{load} --run-extensions=hook=fuse 2>&1 | FileCheck %s --check-prefix=HOOK
// HOOK: there is no hook 'fuse'; the hooks are 'before-differentiate', 'after-differentiate', 'before-fuse'

// Unlike mlir-opt, this doesn't carry on without the plugin.
// RUN: not ftc-opt %s --load-pass-plugin=absent.so 2>&1 | FileCheck %s --check-prefix=ABSENT --implicit-check-not=func.func
// ABSENT: error: --load-pass-plugin absent.so: there is no such file
