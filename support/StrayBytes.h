//===- StrayBytes.h - Names that are not UTF-8, in JSON -------------------===//

#ifndef FTC_SUPPORT_STRAYBYTES_H
#define FTC_SUPPORT_STRAYBYTES_H

#include "support/Json.h"

namespace ftc {

/// A path may hold any bytes, and JSON only UTF-8. The first turns stray bytes
/// in a document's strings into characters for private use, and the second
/// turns those back.
Json escapeBytes(Json document);
Json restoreBytes(Json document);

} // namespace ftc

#endif // FTC_SUPPORT_STRAYBYTES_H
