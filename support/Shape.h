//===- Shape.h - The sizes of a tensor's axes -----------------------------===//

#ifndef FTC_SUPPORT_SHAPE_H
#define FTC_SUPPORT_SHAPE_H

#include <cstdint>
#include <string>
#include <vector>

namespace ftc {

using Shape = std::vector<int64_t>;

size_t countElements(const Shape &shape);

/// `[576, 192]`
std::string formatShape(const Shape &shape);

} // namespace ftc

#endif // FTC_SUPPORT_SHAPE_H
