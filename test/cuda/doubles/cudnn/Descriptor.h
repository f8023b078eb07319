//===- Descriptor.h - What a program told cuDNN ---------------------------===//

#ifndef FTC_TEST_CUDA_DOUBLES_CUDNN_DESCRIPTOR_H
#define FTC_TEST_CUDA_DOUBLES_CUDNN_DESCRIPTOR_H

#include <cstring>
#include <cudnn_graph.h>
#include <map>
#include <memory>
#include <vector>

namespace doubles {

/// A copy of the attributes that were set on one of the real descriptors.
struct Descriptor {
  using Name = cudnnBackendAttributeName_t;
  using Pointer = std::shared_ptr<Descriptor>;

  cudnnBackendDescriptor_t real;
  cudnnBackendDescriptorType_t type;
  std::map<Name, std::vector<char>> values;
  std::map<Name, std::vector<Pointer>> parts;

  template <typename T>
  std::vector<T> getList(Name name) const {
    auto found = values.find(name);
    if (found == values.end())
      return {};
    std::vector<T> list(found->second.size() / sizeof(T));
    std::memcpy(list.data(), found->second.data(), list.size() * sizeof(T));
    return list;
  }

  template <typename T>
  T get(Name name, T otherwise = {}) const {
    std::vector<T> list = getList<T>(name);
    return list.empty() ? otherwise : list.front();
  }

  /// Null if it was not set.
  const Descriptor *findPart(Name name) const {
    auto found = parts.find(name);
    return found == parts.end() ? nullptr : found->second.front().get();
  }
};

} // namespace doubles

#endif // FTC_TEST_CUDA_DOUBLES_CUDNN_DESCRIPTOR_H
