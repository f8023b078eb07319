//===- Targets.h - Gives an input to one of the parsers -------------------===//

#ifndef FTC_TEST_FUZZ_TARGETS_H
#define FTC_TEST_FUZZ_TARGETS_H

#include <string>
#include <string_view>

namespace ftc {

/// The message that the input was refused with, or nothing if it was read. Any
/// other exception is a finding. `target` names a folder of test/fuzz/Inputs.
std::string runFuzzTarget(std::string_view target, std::string_view input);

} // namespace ftc

#endif // FTC_TEST_FUZZ_TARGETS_H
