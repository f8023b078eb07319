//===- Main.cpp - Joins a compiled recipe to the runtime ------------------===//

#include "runtime/trainer/Trainer.h"

using namespace ftc;

int main(int argc, char **argv) { return runTrainer(ftcProgram, argc, argv); }
