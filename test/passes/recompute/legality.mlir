// RUN: ftc-opt %s --check-legality=phase=recompute --split-input-file --verify-diagnostics

// expected-error @below {{every backward function has chosen what it saves}}
func.func private @an_undecided_backward_function() attributes {model.forward = @layer}
