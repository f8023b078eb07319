//===- PlanDocument.cpp - A planned module, as the runtime reads it -------===//

#include "passes/emit/PlanDocument.h"

#include "dialects/exec/ExecOps.h"
#include "dialects/model/Locations.h"
#include "dialects/sharding/ShardingOps.h"
#include "passes/Utilities.h"
#include "passes/emit/cpu/Object.h"
#include "passes/inspect/OriginsDocument.h"

using namespace mlir;
using namespace ftc::exec;
using namespace ftc::model;

namespace ftc {

/// Of the arena on the device, or of the one that holds what is offloaded.
static int64_t getArenaBytes(ModuleOp module, bool onHost) {
  int64_t bytes = 0;
  for (ProgramOp program : module.getOps<ProgramOp>())
    if (sharding::isOnHost(program) == onHost)
      bytes = std::max(bytes, program.getArenaBytesAttr().getInt());
  return bytes;
}

static Json describeVariable(VariableOp variable) {
  Json json{{"name", variable.getSymName()},
            {"role", stringifyRole(variable.getRole())},
            {"dtype", spell(variable.getType().getElementType())},
            {"shape", Json::array()},
            {"offset", variable.getOffsetAttr().getInt()}};
  for (const Axis &axis : variable.getType().getAxes())
    json["shape"].push_back(axis.size);
  if (auto rows =
          variable->getAttrOfType<IntegerAttr>(sharding::rowsAttrName)) {
    json["shape"][0] = rows.getInt();
    json["shard_elements"] = variable.getType().getNumElements();
  }
  if (sharding::isOnHost(variable))
    json["host"] = true;
  for (StringRef link : {sharding::fetchedAttrName, sharding::sentAttrName})
    if (auto other = variable->getAttrOfType<FlatSymbolRefAttr>(link))
      json[link.str()] = other.getValue();
  if (isKeptChannelsLast(variable.getRole(), variable.getType())) {
    Json &shape = json["shape"];
    std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
    json["channels_last"] = true;
  }
  if (variable.getBuffer())
    json["buffer"] = true;
  if (std::optional<Init> init = variable.getInit()) {
    json["frozen"] = variable.getFrozen();
    json["init"] = {{"kind", stringifyInit(*init)},
                    {"value", variable.getInitValueAttr().getValueAsDouble()}};
  }
  return json;
}

static Json describeKernel(KernelOp kernel) {
  Json json{{"name", kernel.getSymName()},
            {"location", describeLine(kernel.getLoc())}};
  if (auto items = kernel->getAttrOfType<IntegerAttr>(cpu::itemsAttrName))
    json["items"] = items.getInt();
  return json;
}

static Json describeExtent(Attribute extent) {
  auto live = dyn_cast<LiveAttr>(extent);
  if (!live)
    return cast<IntegerAttr>(extent).getInt();
  return {{"count", live.getCount().getValue()},
          {"start", live.getStart()},
          {"limit", live.getLimit()},
          {"scale", live.getScale()}};
}

static Json describeConvolution(ConvolveOp op) {
  auto types = llvm::map_to_vector(
      op.getTypes().getAsValueRange<TypeAttr>(),
      [](Type type) { return cast<NamedTensorType>(type); });
  ArrayRef<Axis> input = types[0].getAxes(), filter = types[1].getAxes(),
                 output = types[2].getAxes();
  auto pixelsOf = [](ArrayRef<Axis> axes) {
    return Json::array({axes[1].size, axes[2].size});
  };
  return {{"computes", stringifyPart(Part(op.getComputes()))},
          {"dtype", spell(types[0].getElementType())},
          {"accumulate", op.getAccumulate()},
          {"buffers", op.getBuffers().vec()},
          {"examples", describeExtent(extentOf(input.take_front()))},
          {"input_size", pixelsOf(input)},
          {"output_size", pixelsOf(output)},
          {"kernel", pixelsOf(filter)},
          {"stride", op.getStride().vec()},
          {"padding", op.getPadding().vec()},
          {"dilation", op.getDilation().vec()},
          {"input_channels", input[3].size},
          {"output_channels", output[3].size},
          {"groups", input[3].size / filter[3].size}};
}

static Json describeCollective(CollectiveOp op) {
  int64_t ranks = sharding::findMesh(op->getParentOfType<ModuleOp>())
                      .getRanksAttr()
                      .getInt();
  Json tensors = Json::array();
  for (auto [whole, shard, any] :
       llvm::zip(op.getWholes(), op.getShards(),
                 op.getTypes().getAsValueRange<TypeAttr>())) {
    auto type = cast<NamedTensorType>(any);
    tensors.push_back(
        {{"whole", whole},
         {"shard", shard},
         {"dtype", spell(type.getElementType())},
         {"elements", type.getNumElements()},
         {"shard_elements",
          type.getRank() ? sharding::getShardType(type, ranks).getNumElements()
                         : 1}});
  }
  return {{"kind", op.getKind()},
          {"number", op.getNumber()},
          {"last", op.getLast()},
          {"tensors", std::move(tensors)}};
}

static Json describeStep(Operation *op,
                         const llvm::StringMap<size_t> &kernels) {
  if (auto launch = dyn_cast<LaunchOp>(op)) {
    Json extents = Json::array();
    for (Attribute extent : launch.getExtents())
      extents.push_back(describeExtent(extent));
    return {{"kernel", kernels.at(launch.getKernel())},
            {"buffers", launch.getBuffers().vec()},
            {"extents", extents}};
  }
  if (auto copy = dyn_cast<CopyOp>(op))
    return {{"copy",
             {{"from", copy.getFrom()},
              {"to", copy.getTo()},
              {"bytes", copy.getBytes()}}}};
  if (auto convolve = dyn_cast<ConvolveOp>(op))
    return {{"convolution", describeConvolution(convolve)}};
  if (auto collective = dyn_cast<CollectiveOp>(op))
    return {{"collective", describeCollective(collective)}};
  if (auto await = dyn_cast<AwaitOp>(op))
    return {{"collective", {{"kind", "await"}, {"number", await.getNumber()}}}};
  auto gemm = cast<GemmOp>(op);
  ArrayRef<int64_t> buffers = gemm.getBuffers(), strides = gemm.getStrides();
  return {{"product",
           {{"m", describeExtent(gemm.getM())},
            {"n", describeExtent(gemm.getN())},
            {"k", describeExtent(gemm.getK())},
            {"a", buffers[0]},
            {"b", buffers[1]},
            {"c", buffers[2]},
            {"lda", strides[0]},
            {"ldb", strides[1]},
            {"ldc", strides[2]},
            {"transpose_a", gemm.getTransposeA()},
            {"transpose_b", gemm.getTransposeB()},
            {"accumulate", gemm.getAccumulate()},
            {"input", spell(gemm.getInput())},
            {"output", spell(gemm.getOutput())}}}};
}

/// A `Json` object copies all that it holds whenever it outgrows its room.
static Json createRoomyObject() {
  Json object = Json::object();
  object.get_ref<Json::object_t &>().reserve(32);
  return object;
}

Json describePlan(ModuleOp module) {
  Json variables = Json::array(), kernels = Json::array();
  Json functions = createRoomyObject();
  for (VariableOp variable : module.getOps<VariableOp>())
    variables.push_back(describeVariable(variable));
  llvm::StringMap<size_t> kernelNumbers;
  for (KernelOp kernel : module.getOps<KernelOp>()) {
    kernelNumbers[kernel.getSymName()] = kernels.size();
    kernels.push_back(describeKernel(kernel));
  }
  for (ProgramOp program : module.getOps<ProgramOp>()) {
    Json &steps = functions[program.getSymName().str()] = Json::array();
    for (Operation &op : *program.getBody())
      steps.push_back(describeStep(&op, kernelNumbers));
  }
  sharding::MeshOp mesh = sharding::findMesh(module);
  Json plan = createRoomyObject();
  plan["arena_bytes"] = getArenaBytes(module, /*onHost=*/false);
  plan["host_arena_bytes"] = getArenaBytes(module, /*onHost=*/true);
  plan["ranks"] = mesh ? mesh.getRanks() : 1;
  plan["variables"] = std::move(variables);
  plan["kernels"] = std::move(kernels);
  plan["functions"] = std::move(functions);
  plan["origins"] = describeOrigins(module);
  return plan;
}

} // namespace ftc
