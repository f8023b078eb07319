//===- Repeats.h - Lines that repeat, written once ------------------------===//
//
// `repeat 30 {` and `} end` enclose lines that stand for 30 copies. A number
// that differs among the copies is `{0..29}` if it is evenly spaced, and
// otherwise a list, such as `{7,1,4}`. One item of a list may be a range, which
// fills the copies that the others leave.
//
//===----------------------------------------------------------------------===//

#ifndef FTC_PASSES_INSPECT_REPEATS_H
#define FTC_PASSES_INSPECT_REPEATS_H

#include "llvm/ADT/StringRef.h"

#include <string>

namespace ftc {

/// Nothing is lost: `expandRepeats` gives the same IR again.
std::string foldRepeats(llvm::StringRef text);

/// Each line keeps its number, as the later copies go on that of `} end`.
/// Refuses a malformed repeat as a mistake in the file `origin`.
std::string expandRepeats(llvm::StringRef text, llvm::StringRef origin);

} // namespace ftc

#endif // FTC_PASSES_INSPECT_REPEATS_H
