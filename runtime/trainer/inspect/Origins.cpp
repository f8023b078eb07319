//===- Origins.cpp - What each launch computes, and for which line --------===//

#include "runtime/trainer/inspect/Origins.h"

#include <format>

using namespace ftc;

std::optional<size_t> KernelValue::findAxis(std::string_view name) const {
  for (size_t i = 0; i < axes.size(); ++i)
    if (axes[i].name == name)
      return i;
  return std::nullopt;
}

ArenaTensor KernelValue::lay(const KernelLaunch &launch, size_t offset) const {
  ArenaTensor tensor{offset, dtype};
  for (const Axis &axis : axes)
    tensor.axes.push_back(axis.extent < 0 ? Extent{.limit = axis.size}
                                          : launch.extents[axis.extent]);
  return tensor;
}

static KernelValue decodeKernelValue(const Json &json, const Json &types) {
  const Json &type = types.at(json.at("type").get<size_t>());
  KernelValue value{.op = json.at("op"),
                    .operands = json.value("operands", std::vector<size_t>()),
                    .dtype = type.at("dtype"),
                    .position = json.value("position", size_t(0)),
                    .place = json.value("place", size_t(0))};
  value.attributes = json.value("attributes", Json::object());
  for (const Json &axis : type.at("axes"))
    value.axes.push_back({axis.at(0), axis.at(1), axis.at(2)});
  return value;
}

Origins::Origins(const Plan &plan) : plan(plan) {
  const Json &json = plan.origins;
  for (const Json &place : json.at("places"))
    places.push_back({place.at("name"), place.at("line")});
  for (const Json &kernel : json.at("bodies")) {
    KernelBody &body = bodies.emplace_back();
    for (const Json &value : kernel.at("values"))
      body.values.push_back(decodeKernelValue(value, json.at("types")));
    kernel.at("results").get_to(body.results);
  }
  json.at("sites").get_to(sites);
  for (const auto &[name, launches] : json.at("functions").items())
    launches.get_to(functions[name]);
  for (const auto &[name, launches] : plan.functions)
    if (!functions.contains(name))
      placeVariant(name);
}

/// A variant has its function's other launches in order, or none of them.
void Origins::placeVariant(const std::string &name) {
  auto isCollective = [](const Launch &launch) {
    return std::holds_alternative<CollectiveLaunch>(launch);
  };
  size_t nowhere = sites.size();
  sites.push_back({places.size()});
  places.emplace_back();

  std::string base = name.substr(0, name.find('.'));
  const std::vector<Launch> &all = plan.getFunction(base);
  std::vector<size_t> &own = functions[name];
  size_t next = 0;
  for (const Launch &launch : plan.getFunction(name)) {
    if (isCollective(launch)) {
      own.push_back(nowhere);
      continue;
    }
    while (isCollective(all[next]))
      ++next;
    own.push_back(functions.at(base)[next++]);
  }
}

const RecipePlace &Origins::getPlace(std::string_view function, size_t launch,
                                     const KernelValue *value) const {
  const std::vector<size_t> &site =
      sites[functions.find(function)->second[launch]];
  if (!value)
    return places[site[0]];
  // A plan that was read from a dump has one place for each launch.
  size_t own = 1 + value->position;
  return places[own < site.size() ? site[own] : value->place];
}

static std::string formatExtent(const Extent &extent) {
  return std::format("{}{}", extent.count ? "<=" : "",
                     extent.limit * extent.scale);
}

std::string Origins::getLabel(const Launch &launch) const {
  if (const auto *p = std::get_if<ProductLaunch>(&launch))
    return std::format("product {}{}{} m {} n {} k {}",
                       p->transposeA ? 'T' : 'N', p->transposeB ? 'T' : 'N',
                       p->accumulate ? "+" : "", formatExtent(p->m),
                       formatExtent(p->n), formatExtent(p->k));
  if (const auto *call = std::get_if<ConvolutionLaunch>(&launch))
    return call->shape.describe();
  if (const auto *call = std::get_if<KernelLaunch>(&launch))
    return plan.kernels[call->kernel].name;
  if (const auto *call = std::get_if<CollectiveLaunch>(&launch))
    return call->kind == CollectiveLaunch::Kind::Await ? "collective, waiting"
                                                       : "collective, starting";
  return "copy";
}

static ArenaTensor layMatrix(size_t offset, DType dtype, Extent rows,
                             Extent columns, bool isTransposed) {
  if (isTransposed)
    std::swap(rows, columns);
  Extent rest{.limit = rows.scale * columns.limit * columns.scale};
  rows.scale = 1;
  return {offset, std::string(getName(dtype)), {rows, rest}};
}

static Origins::Tensors layProduct(const ProductLaunch &p) {
  Origins::Tensors tensors{{layMatrix(p.a, p.input, p.m, p.k, p.transposeA),
                            layMatrix(p.b, p.input, p.k, p.n, p.transposeB)},
                           {layMatrix(p.c, p.output, p.m, p.n, false)}};
  if (p.accumulate)
    tensors.inputs.push_back(tensors.outputs[0]);
  return tensors;
}

static Origins::Tensors layConvolution(const ConvolutionLaunch &call) {
  using enum ConvolutionShape::Part;
  Origins::Tensors tensors;
  for (ConvolutionShape::Part part : {Input, Filter, Output}) {
    ArenaTensor tensor{call.buffers[part],
                       std::string(getName(call.shape.dtype)),
                       {part == Filter ? Extent{.limit = 1} : call.examples,
                        Extent{.limit = call.shape.countElements(part, 1)}}};
    if (part == call.shape.computes)
      tensors.outputs.push_back(tensor);
    if (part != call.shape.computes || call.shape.accumulate)
      tensors.inputs.push_back(tensor);
  }
  return tensors;
}

Origins::Tensors Origins::getTensors(const Launch &launch) const {
  if (const auto *product = std::get_if<ProductLaunch>(&launch))
    return layProduct(*product);
  if (const auto *call = std::get_if<ConvolutionLaunch>(&launch))
    return layConvolution(*call);
  Tensors tensors;
  if (const auto *call = std::get_if<KernelLaunch>(&launch)) {
    const KernelBody &body = getBody(*call);
    size_t buffer = 0;
    for (; buffer + body.results.size() < call->buffers.size(); ++buffer)
      tensors.inputs.push_back(
          body.values[buffer].lay(*call, call->buffers[buffer]));
    for (size_t result : body.results)
      tensors.outputs.push_back(
          body.values[result].lay(*call, call->buffers[buffer++]));
  }
  return tensors;
}
