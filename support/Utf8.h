//===- Utf8.h - Where characters begin ------------------------------------===//

#ifndef FTC_SUPPORT_UTF8_H
#define FTC_SUPPORT_UTF8_H

namespace ftc {

constexpr bool isContinuationByte(char byte) { return (byte & 0xC0) == 0x80; }
constexpr bool startsCharacter(char byte) { return !isContinuationByte(byte); }

} // namespace ftc

#endif // FTC_SUPPORT_UTF8_H
