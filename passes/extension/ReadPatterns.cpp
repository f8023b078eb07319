//===- ReadPatterns.cpp - From PDLL to PDL that is known to be safe -------===//

#include "passes/Pipeline.h"
#include "passes/TemporaryPath.h"
#include "passes/extension/Natives.h"
#include "passes/extension/PatternFile.h"
#include "support/Error.h"
#include "support/Files.h"
#include "support/Suggest.h"

#include "mlir/Dialect/PDL/IR/PDLOps.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

namespace ftc {

static std::string nameStandardInput(StringRef text, StringRef name) {
  SmallVector<StringRef> pieces;
  text.split(pieces, "<stdin>");
  return llvm::join(pieces, name);
}

/// The text goes to standard input, so that it may be saved in any encoding.
static std::string translateToPdl(const std::filesystem::path &path,
                                  const PatternCompiler &compiler) {
  std::string source = readText(path);
  auto scratch = TemporaryPath::createFolder("ftc-pdll");
  std::string in = scratch.path / "in", out = scratch.path / "out",
              log = scratch.path / "log";
  writeFile(in, source);

  std::string program = compiler.program, includes = compiler.includes,
              beside = std::filesystem::absolute(path).parent_path(), problem;
  int status = llvm::sys::ExecuteAndWait(
      program, {program, "-x", "mlir", "-I", beside, "-I", includes},
      std::nullopt, {in, out, log}, 0, 0, &problem);
  if (status == -1)
    fail("can't run {}: {}", program, problem);

  std::string messages = nameStandardInput(readBytes(log), path.string());
  // It reports a bad attr<"..."> and carries on, as if that matched anything.
  if (status != 0 || StringRef(messages).contains("error:"))
    refuse("--patterns {}: this is not valid PDLL\n{}", path.string(),
           StringRef(messages).split("PLEASE submit").first.rtrim().str());
  llvm::errs() << messages;

  std::string escaped;
  llvm::raw_string_ostream stream(escaped);
  llvm::printEscapedString(path.string(), stream);
  return nameStandardInput(readBytes(out), escaped);
}

/// PDL takes any name for an op or its attribute, and a slip would never match.
static LogicalResult checkPatternNames(pdl::OperationOp op) {
  std::optional<StringRef> name = op.getOpName();
  if (!name)
    return success();
  std::vector<std::string> known;
  auto registered = RegisteredOperationName::lookup(*name, op.getContext());
  if (!registered) {
    for (RegisteredOperationName other :
         op.getContext()->getRegisteredOperations())
      known.push_back(other.getStringRef().str());
    return emitError(op.getLoc())
           << "there is no op '" << *name << "'" << didYouMean(*name, known);
  }
  for (StringAttr attribute : registered->getAttributeNames())
    known.push_back(attribute.str());
  for (StringRef given :
       op.getAttributeValueNames().getAsValueRange<StringAttr>())
    if (!llvm::is_contained(known, given))
      return emitError(op.getLoc()) << *name << " has no attribute '" << given
                                    << "'" << didYouMean(given, known);
  return success();
}

static LogicalResult checkPatternOp(Operation *op) {
  if (auto operation = dyn_cast<pdl::OperationOp>(op))
    return checkPatternNames(operation);
  if (!isa<pdl::ApplyNativeConstraintOp, pdl::ApplyNativeRewriteOp>(op) ||
      isKnownNative(op))
    return success();
  return emitError(op->getLoc())
         << op->getAttrOfType<StringAttr>("name").getValue()
         << " is not a native function as ftc/Patterns.pdll declares them. "
            "Write it in PDLL, or use a plugin for C++";
}

/// add(mul(a, b), c) -> add(mul(a, b).0, c)
///
/// PDLL doesn't know that a `mul` has one result. It would match the `mul`'s
/// results against all of the `add`'s operands, and so never.
static void narrowToOneResult(pdl::ResultsOp results) {
  auto parent = results.getParent().getDefiningOp<pdl::OperationOp>();
  std::optional<StringRef> name = parent ? parent.getOpName() : std::nullopt;
  if (!name || results.getIndex() ||
      !OperationName(*name, parent.getContext()).hasTrait<OpTrait::OneResult>())
    return;
  OpBuilder b(results);
  Value result = pdl::ResultOp::create(b, results.getLoc(),
                                       b.getType<pdl::ValueType>(), parent, 0);
  results.getResult().replaceUsesWithIf(result, [](OpOperand &use) {
    return isa<pdl::OperationOp>(use.getOwner());
  });
  for (Value unused : {result, Value(results)})
    if (unused.use_empty())
      unused.getDefiningOp()->erase();
}

static UserPattern describePattern(pdl::PatternOp op) {
  UserPattern pattern{.title = op.getSymName().value_or("the pattern").str()};
  if (auto place = op.getLoc()->findInstanceOf<FileLineColLoc>())
    pattern.title +=
        fmt::format(" ({}:{})", place.getFilename().str(), place.getLine());
  // Two files may use one name.
  op.removeSymNameAttr();
  llvm::raw_string_ostream stream(pattern.pdl);
  op->print(stream, OpPrintingFlags().enableDebugInfo().useLocalScope());
  return pattern;
}

std::vector<UserPattern> readPatterns(const std::filesystem::path &path,
                                      const PatternCompiler &compiler) {
  std::string text = translateToPdl(path, compiler);
  DialectRegistry registry;
  registerDialects(registry);
  registerPatternDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.loadAllAvailableDialects();
  context.printOpOnDiagnostic(false);

  std::string messages;
  llvm::raw_string_ostream stream(messages);
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler printer(sources, &context, stream);
  auto module = parseSourceString<ModuleOp>(text, &context);
  auto check = [](Operation *op) { return WalkResult(checkPatternOp(op)); };
  if (!module || module->walk(check).wasInterrupted())
    refuse("--patterns {}: ftc can't use this\n{}", path.string(),
           StringRef(messages).rtrim().str());

  module->walk(narrowToOneResult);
  std::vector<UserPattern> patterns;
  for (pdl::PatternOp op : module->getOps<pdl::PatternOp>())
    patterns.push_back(describePattern(op));
  if (patterns.empty())
    refuse(
        "--patterns {}: the file has no `Pattern`; docs/fusions.md shows one",
        path.string());
  return patterns;
}

} // namespace ftc
