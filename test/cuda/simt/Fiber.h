//===- Fiber.h - Switching stacks without a system call -------------------===//

#ifndef FTC_TEST_CUDA_SIMT_FIBER_H
#define FTC_TEST_CUDA_SIMT_FIBER_H

namespace simt {

struct Fiber {
  void *stack, *frame, *next;

  /// `top` is aligned to 16 bytes, and `entry` never returns.
  static Fiber start(char *top, void (*entry)()) {
    // A null return address ends a backtrace.
    void **stack = reinterpret_cast<void **>(top) - 1;
    *stack = nullptr;
    return {stack, nullptr, reinterpret_cast<void *>(entry)};
  }
};

/// Saves the caller in `from`, and continues `to`. All other registers are
/// clobbered, so the compiler saves only those that are live.
[[gnu::always_inline]] inline void switchFiber(Fiber *from, Fiber *to) {
  asm volatile("leaq 1f(%%rip), %%rax\n"
               "movq %%rsp, 0(%0)\n"
               "movq %%rbp, 8(%0)\n"
               "movq %%rax, 16(%0)\n"
               "movq 0(%1), %%rsp\n"
               "movq 8(%1), %%rbp\n"
               "jmpq *16(%1)\n"
               "1:"
               : "+D"(from), "+S"(to)
               :
               : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12",
                 "r13", "r14", "r15", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4",
                 "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
                 "xmm12", "xmm13", "xmm14", "xmm15", "cc", "memory");
}

} // namespace simt

#endif // FTC_TEST_CUDA_SIMT_FIBER_H
