//===- Profile.h - Time per kernel and per product shape ------------------===//

#ifndef FTC_RUNTIME_DEVICE_PROFILE_H
#define FTC_RUNTIME_DEVICE_PROFILE_H

#include "runtime/device/Plan.h"

namespace ftc {

class Profile {
public:
  explicit Profile(const Plan &plan) : plan(plan) {}

  void add(const Launch &launch, const Counts &counts, double seconds);

  /// A table with the costliest first.
  std::string report() const;

private:
  struct Cost {
    double seconds = 0, flops = 0;
    size_t calls = 0;
  };

  std::string getLabel(const Launch &launch) const;

  const Plan &plan;
  std::map<const Launch *, Cost> costs;
};

} // namespace ftc

#endif // FTC_RUNTIME_DEVICE_PROFILE_H
