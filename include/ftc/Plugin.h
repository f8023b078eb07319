//===- Plugin.h - The interface of `--load-pass-plugin` -------------------===//
//
// docs/extension-interface.md says what of this stays in later releases.
//
//===----------------------------------------------------------------------===//

#ifndef FTC_PLUGIN_H
#define FTC_PLUGIN_H

#include "dialects/loss/LossOps.h"
#include "dialects/model/Builder.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "llvm/Config/llvm-config.h"

#define FTC_PLUGIN_INTERFACE_VERSION 1

namespace ftc {

class PluginRegistry {
public:
  using PassFactory = std::unique_ptr<mlir::Pass> (*)();

  /// `hook` is before-differentiate, after-differentiate or before-fuse. The
  /// pass is on the module or on each function.
  virtual void addPass(const char *hook, PassFactory create) = 0;

  template <typename PassT>
  void addPass(const char *hook) {
    addPass(hook, []() -> std::unique_ptr<mlir::Pass> {
      return std::make_unique<PassT>();
    });
  }

protected:
  ~PluginRegistry() = default;
};

struct PluginInfo {
  /// First in every version, so that any ftc can read it.
  uint32_t interfaceVersion;
  /// MLIR's own classes change with its major version.
  uint32_t mlirVersion;
  void (*registerPasses)(PluginRegistry &);
};

} // namespace ftc

extern "C" __attribute__((visibility("default"))) const ftc::PluginInfo *
ftcGetPluginInfo();

/// Defines the entry point, once in a plugin:
///
///   FTC_PLUGIN(registry) { registry.addPass<MyPass>("before-fuse"); }
#define FTC_PLUGIN(registry)                                                   \
  static void ftcRegisterPasses(ftc::PluginRegistry &);                        \
  const ftc::PluginInfo *ftcGetPluginInfo() {                                  \
    static const ftc::PluginInfo info{FTC_PLUGIN_INTERFACE_VERSION,            \
                                      LLVM_VERSION_MAJOR, ftcRegisterPasses};  \
    return &info;                                                              \
  }                                                                            \
  static void ftcRegisterPasses(ftc::PluginRegistry &registry)

#endif // FTC_PLUGIN_H
