//===- Footprint.cpp - The memory of one rank's trainer -------------------===//
//
// The arenas are known to the byte. The rest is a model, whose constants come
// from the measurements in docs/memory.md.
//
//===----------------------------------------------------------------------===//

#include "tools/ftc/planner/Footprint.h"

#include "dialects/exec/ExecOps.h"
#include "dialects/sharding/ShardingOps.h"
#include "runtime/core/cuda/Probe.h"
#include "tools/ftc/planner/MicroBatchShape.h"

using namespace mlir;

namespace ftc {

int64_t getProgramCount(Operation *program, StringRef name) {
  auto count = program->getAttrOfType<IntegerAttr>(name);
  return count ? count.getInt() : 0;
}

static MemoryUse measureArena(ModuleOp module, bool onHost) {
  using model::Role;
  MemoryUse use;
  for (auto variable : module.getOps<model::VariableOp>()) {
    int64_t bytes = sharding::isOnHost(variable) == onHost
                        ? variable.getType().getNumBytes()
                        : 0;
    // What the host fetches is gradients, and a few scalars.
    Role role = variable->hasAttr(sharding::fetchedAttrName)
                    ? Role::Gradient
                    : variable.getRole();
    if (role == Role::Parameter || role == Role::Base || role == Role::Copy)
      use.weights += bytes;
    else if (role == Role::Gradient)
      use.gradients += bytes;
    else if (role == Role::State)
      use.optimizerState += bytes;
  }
  int64_t rest = 0, buffers = 0;
  for (auto program : module.getOps<exec::ProgramOp>()) {
    if (sharding::isOnHost(program) != onHost)
      continue;
    rest =
        std::max(rest, program.getArenaBytesAttr().getInt() - use.getTotal());
    buffers =
        std::max(buffers, getProgramCount(program, "communication_bytes"));
  }
  use.communication = std::min(buffers, rest);
  use.activations = rest - use.communication;
  return use;
}

static bool readsParquet(const Settings &settings) {
  return llvm::any_of(settings.getStrings("data.train"), [](StringRef path) {
    return path.ends_with_insensitive(".parquet");
  });
}

/// The tables of a tokenizer that fills the model's vocabulary, the pages of
/// tokens that are mapped at once, and Arrow's libraries.
static int64_t estimateTextBytes(const ImportedRecipe &recipe) {
  constexpr int64_t bytesPerId = 256, tokenPages = 32 << 20, arrow = 32 << 20;
  int64_t ids = recipe.settings.findString("model.tokenizer") == "bytes"
                    ? 0
                    : recipe.document["limits"].value("ids", int64_t(0));
  return bytesPerId * ids + tokenPages +
         (readsParquet(recipe.settings) ? arrow : 0);
}

/// The samples of this step and those made ahead, and the micro-batch being
/// filled.
static int64_t estimateImageBytes(const ImportedRecipe &recipe, int64_t batch,
                                  int64_t perMicroBatch) {
  const Json &images = recipe.document["images"];
  auto get = [&](const char *name) { return images.at(name).get<int64_t>(); };
  constexpr int64_t mostSteps = 1 << 10;
  int64_t steps =
      std::min(recipe.settings.getInteger("data.prefetch"), mostSteps) + 2;
  int64_t samples =
      steps * countExamplesPerRank(recipe.settings, batch) + perMicroBatch;
  return samples * get("height") * get("width") * 4 * (get("channels") + 1);
}

/// The program with its libraries, and the plan as the runtime holds it.
static int64_t estimateProgramBytes(ModuleOp module) {
  constexpr int64_t bytesPerLaunch = 512;
  int64_t bytes = 24 << 20;
  for (auto program : module.getOps<exec::ProgramOp>())
    bytes += bytesPerLaunch * llvm::range_size(*program.getBody());
  return bytes;
}

Footprint measureFootprint(ModuleOp module, const PipelineOptions &shape,
                           int64_t batch, const ImportedRecipe &recipe,
                           const CodeTarget &target) {
  MemoryUse device = measureArena(module, /*onHost=*/false);
  MemoryUse host = measureArena(module, /*onHost=*/true);
  int64_t arena = device.getTotal();
  device.workspaces = target.getWorkspaceBytes(module);
  device.runtime = target.getContextBytes();
  (shape.isCuda() ? host : device).runtime +=
      estimateProgramBytes(module) +
      (recipe.document.contains("images")
           ? estimateImageBytes(recipe, batch, shape.tokens)
           : estimateTextBytes(recipe));

  if (countRanks(recipe.settings) > 1) {
    // MPI with its mailboxes.
    (shape.isCuda() ? host : device).communication += 24 << 20;
    device.communication += shape.isCuda() ? cuda::ncclBufferBytes : 0;
  }

  int64_t bytes = device.getTotal() + (shape.isCuda() ? 0 : host.getTotal());
  auto generate = module.lookupSymbol<exec::ProgramOp>("generate");
  return {device, host, bytes,
          generate ? bytes - arena + generate.getArenaBytesAttr().getInt() : 0};
}

} // namespace ftc
