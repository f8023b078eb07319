//===- Attributes.h - Options of oneDNN's primitives ----------------------===//

#ifndef FTC_RUNTIME_CORE_CPU_ATTRIBUTES_H
#define FTC_RUNTIME_CORE_CPU_ATTRIBUTES_H

#include <oneapi/dnnl/dnnl.hpp>

namespace ftc {

inline dnnl::primitive_attr getAttributes(bool addsToResult) {
  dnnl::primitive_attr attributes;
  dnnl::post_ops afterwards;
  if (addsToResult)
    afterwards.append_sum();
  attributes.set_post_ops(afterwards);
  return attributes;
}

} // namespace ftc

#endif // FTC_RUNTIME_CORE_CPU_ATTRIBUTES_H
