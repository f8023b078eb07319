//===- TextType.h - The task type of any kind of text ---------------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_TEXTTYPE_H
#define FTC_RUNTIME_TASKS_TEXT_TEXTTYPE_H

#include "runtime/tasks/text/RowEncoder.h"
#include "runtime/trainer/session/TaskType.h"

namespace ftc {

/// Kinds of text differ only in how a row becomes tokens.
std::unique_ptr<TaskType> createTextType(EncoderFactory createEncoder);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_TEXTTYPE_H
