//===- LossOps.h - What a step minimizes and reports ----------------------===//

#ifndef FTC_DIALECTS_LOSS_LOSSOPS_H
#define FTC_DIALECTS_LOSS_LOSSOPS_H

#include "dialects/model/ModelOps.h"

#include "dialects/loss/LossDialect.h.inc"

#define GET_OP_CLASSES
#include "dialects/loss/LossOps.h.inc"

#endif // FTC_DIALECTS_LOSS_LOSSOPS_H
