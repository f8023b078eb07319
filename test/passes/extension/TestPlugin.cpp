//===- TestPlugin.cpp - Uses all of version 1 of the plugin interface -----===//
//
// Users' plugins are written like this one, so a change that needs an edit here
// breaks them. The variable FAULT makes it misbehave.
//
//===----------------------------------------------------------------------===//

#include "ftc/Plugin.h"

#include <cstddef>
#include <cstdlib>

static_assert(FTC_PLUGIN_INTERFACE_VERSION == 1);
static_assert(offsetof(ftc::PluginInfo, interfaceVersion) == 0 &&
              offsetof(ftc::PluginInfo, mlirVersion) == 4 &&
              offsetof(ftc::PluginInfo, registerPasses) == 8);
static_assert(sizeof(ftc::model::Axis) == 32);

static bool hasFault(llvm::StringRef name) {
  const char *fault = std::getenv("FAULT");
  return fault && name == fault;
}

namespace {
/// exp(x) -> the same, by way of every documented function.
struct Detour
    : mlir::PassWrapper<Detour, mlir::OperationPass<mlir::func::FuncOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Detour)

  llvm::StringRef getArgument() const override { return "detour"; }

  void runOnOperation() override {
    if (hasFault("fails"))
      return signalPassFailure();
    if (hasFault("crashes"))
      std::abort();
    getOperation().walk([](ftc::model::ExpOp op) {
      if (hasFault("invalid"))
        op.getResult().setType(op.getType().with(ftc::model::Axes()));
      else if (op->hasTrait<ftc::model::Pointwise>())
        op.getXMutable().set(buildDetour(op));
    });
  }

  static mlir::Value buildDetour(ftc::model::ExpOp op) {
    using namespace ftc::model;
    ftc::model::Builder b(op);
    mlir::Value x = op.getX();
    NamedTensorType type = typeOf(x);
    Axis last = axesOf(x).back(),
         pair = Axis::fixed(op.getContext(), "pair", 2);
    if (last.isDynamic() || !type.has(last.name) || constantValue(x))
      return x;
    mlir::Value one = b.constant(1, type.getElementType()),
                zero = b.constant(0, x);
    x = b.div(b.mul(b.sub(b.add(b.neg(b.unary<NegOp>(x)), one), one), one),
              one);
    x = b.select(b.compare(Predicate::Lt, x, zero), x,
                 b.binary<MaximumOp>(x, zero));
    x = b.slice(b.pad(x, last.name, 1, last.size + 1), last.name, 1, last.size);
    x = b.take(x, b.iota(type.getAxis(last.name)), last.name);
    x = b.reshape(b.rename(x, last.name, "other"), type.getAxes());
    mlir::Value steps = b.cast(b.iota(pair), type.getElementType());
    x = b.add(x, b.sub(b.max(steps, pair), b.sum(steps, pair)));
    return b.broadcast(b.mul(x, b.dot(steps, steps, pair)), type.getAxes());
  }
};

/// Finds the loss's op, but changes nothing.
struct Idle : mlir::PassWrapper<Idle, mlir::OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Idle)

  llvm::StringRef getArgument() const override { return "idle"; }

  void runOnOperation() override {
    getOperation()->walk(
        [](ftc::loss::LogProbOp op) { op.emitRemark("seen"); });
  }
};

struct OnAdditions
    : mlir::PassWrapper<OnAdditions, mlir::OperationPass<ftc::model::AddOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(OnAdditions)

  void runOnOperation() override {}
};
} // namespace

static void addTestPasses(ftc::PluginRegistry &registry) {
  if (hasFault("empty"))
    return;
  if (hasFault("anchor"))
    registry.addPass<OnAdditions>("before-fuse");
  registry.addPass<Idle>(hasFault("hook") ? "after-fuse"
                                          : "before-differentiate");
  registry.addPass("after-differentiate", []() -> std::unique_ptr<mlir::Pass> {
    return std::make_unique<Idle>();
  });
  registry.addPass<Detour>("before-fuse");
}

extern "C" const ftc::PluginInfo *ftcGetPluginInfo() {
  static const ftc::PluginInfo info{hasFault("interface") ? 2u : 1u,
                                    hasFault("mlir") ? 7u : LLVM_VERSION_MAJOR,
                                    addTestPasses};
  return &info;
}
