//===- TaskTypes.cpp - The code for each kind of data ---------------------===//

#include "runtime/tasks/TaskTypes.h"

#include "runtime/tasks/images/ImageType.h"
#include "runtime/tasks/pairs/Preference.h"
#include "runtime/tasks/text/TextType.h"

using namespace ftc;

const TaskType &ftc::getTaskType(const Settings &settings) {
  static const std::map<const DataKind *, std::shared_ptr<TaskType>> types = {
      {&kinds::promptResponse,
       createTextType(createEncoder<PromptResponseEncoder>)},
      {&kinds::chat, createTextType(createEncoder<ChatEncoder>)},
      {&kinds::preference, createTextType(createEncoder<PreferenceEncoder>)},
      {&kinds::images, createImageType()}};
  return *types.at(&settings.getDataKind());
}
