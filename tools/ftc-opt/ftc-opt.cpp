//===- ftc-opt.cpp - Runs passes on IR, for tests and study ---------------===//

#include "passes/Pipeline.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  ftc::registerDialects(registry);
  ftc::registerPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Runs ftc's passes on IR\n", registry));
}
