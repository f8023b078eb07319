//===- NamelessFile.h - A temporary file that can't be left behind --------===//

#ifndef FTC_SUPPORT_NAMELESSFILE_H
#define FTC_SUPPORT_NAMELESSFILE_H

namespace ftc {

/// The descriptor of a new file in `TMPDIR`, which the caller closes.
int createNamelessFile();

} // namespace ftc

#endif // FTC_SUPPORT_NAMELESSFILE_H
