//===- LayerGraph.cpp - A picture of one layer's kernels ------------------===//

#include "passes/inspect/LayerGraph.h"

#include "dialects/model/Locations.h"
#include "passes/inspect/DumpText.h"
#include "passes/inspect/KernelFacts.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace ftc::exec;
using namespace ftc::model;

namespace ftc {

static std::string quoteForGraphviz(StringRef text) {
  std::string quoted = "\"";
  for (char c : text)
    quoted += c == '\n'               ? "\\n"
              : c == '&'              ? "&amp;"
              : c == '"' || c == '\\' ? std::string{'\\', c}
                                      : std::string{c};
  return quoted + "\"";
}

/// `block.forward` and `block.backward` are one layer.
static SmallVector<func::FuncOp> chooseLayer(SymbolTable &symbols) {
  struct Layer {
    SetVector<func::FuncOp> functions;
    int64_t launches = 0;
  };
  auto pass = symbols.lookup<func::FuncOp>("accumulate");
  if (!pass)
    return {};
  llvm::MapVector<StringRef, Layer> layers;
  for (auto call : pass.getOps<func::CallOp>()) {
    auto function = symbols.lookup<func::FuncOp>(call.getCallee());
    Layer &layer = layers[call.getCallee().split('.').first];
    layer.functions.insert(function);
    layer.launches +=
        llvm::count_if(llvm::make_pointer_range(function.front()), isLaunched);
  }
  if (layers.empty())
    return {pass};
  return std::ranges::max_element(
             layers, {},
             [](const auto &entry) { return entry.second.launches; })
      ->second.functions.takeVector();
}

namespace {
class LayerDrawer {
public:
  explicit LayerDrawer(ModuleOp module)
      : symbols(module), names(nameValues(module)) {}

  std::string draw();

private:
  size_t addNode(const std::string &label, StringRef style);
  void addEdge(Value value, size_t to);
  std::string labelLaunch(Operation *op);
  void drawFunction(func::FuncOp function);

  SymbolTable symbols;
  DenseMap<Value, std::string> names;
  DenseMap<Value, size_t> nodeOf;
  size_t nodes = 0;
  std::string text;
};
} // namespace

size_t LayerDrawer::addNode(const std::string &label, StringRef style) {
  text += fmt::format("    n{} [label={}, {}];\n", nodes,
                      quoteForGraphviz(label), style.str());
  return nodes++;
}

void LayerDrawer::addEdge(Value value, size_t to) {
  while (isa_and_present<ReshapeOp, ChunkOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  std::string name = names.lookup(value), type = describeTensor(value);
  auto found = nodeOf.find(value);
  if (found != nodeOf.end()) {
    text += fmt::format("    n{} -> n{} [label={}];\n", found->second, to,
                        quoteForGraphviz(" " + type));
    return;
  }
  // An input is drawn beside each of its users, which keeps the edges short.
  size_t input = addNode(name.empty() ? type : name, "shape=plaintext");
  text += fmt::format("    n{} -> n{} [color=gray];\n", input, to);
}

std::string LayerDrawer::labelLaunch(Operation *op) {
  std::string place = describePlace(op->getLoc());
  auto dispatch = dyn_cast<DispatchOp>(op);
  if (!dispatch)
    return op->getName().stripDialect().str() + "\n" + place;
  auto kernel = symbols.lookup<KernelOp>(dispatch.getKernel());
  return fmt::format("{}\n{}\n{}", kernel.getName().str(), listFusedOps(kernel),
                     place);
}

void LayerDrawer::drawFunction(func::FuncOp function) {
  text += fmt::format("  subgraph cluster_{} {{\n    label={};\n", nodes,
                      quoteForGraphviz(function.getName()));
  for (Operation &op : function.front()) {
    if (isa<ReadOp, WriteOp, ReshapeOp, ChunkOp, func::ReturnOp>(op))
      continue;
    // What leaves the function has a heavy border.
    bool leaves =
        llvm::any_of(op.getUsers(), llvm::IsaPred<func::ReturnOp, WriteOp>);
    size_t node =
        addNode(labelLaunch(&op),
                fmt::format("style=filled, fillcolor={}, penwidth={}",
                            isa<DispatchOp>(op) ? "lightblue" : "wheat",
                            leaves ? 3 : 1));
    for (Value operand : op.getOperands())
      addEdge(operand, node);
    for (Value result : op.getResults())
      nodeOf[result] = node;
  }
  text += "  }\n";
}

std::string LayerDrawer::draw() {
  text = "digraph layer {\n"
         "  label=\"Blue: generated kernels. Tan: library calls. Each edge is "
         "a tensor in memory.\";\n"
         "  fontname=\"sans-serif\";\n"
         "  node [shape=box, fontname=\"sans-serif\", fontsize=10];\n"
         "  edge [fontname=\"sans-serif\", fontsize=8];\n";
  for (func::FuncOp function : chooseLayer(symbols))
    drawFunction(function);
  return text + "}\n";
}

std::string drawLayer(ModuleOp fused) {
  return LayerDrawer(*nameKernels(fused)).draw();
}

} // namespace ftc
