//===- OptimizerOps.h - How gradients change parameters -------------------===//

#ifndef FTC_DIALECTS_OPTIMIZER_OPTIMIZEROPS_H
#define FTC_DIALECTS_OPTIMIZER_OPTIMIZEROPS_H

#include "dialects/model/ModelOps.h"

#include "dialects/optimizer/OptimizerDialect.h.inc"

#define GET_OP_CLASSES
#include "dialects/optimizer/OptimizerOps.h.inc"

#endif // FTC_DIALECTS_OPTIMIZER_OPTIMIZEROPS_H
