//===- MaskChannels.h - Where in its file a mask is drawn -----------------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_MASKCHANNELS_H
#define FTC_RUNTIME_TASKS_IMAGES_MASKCHANNELS_H

#include "formats/pictures/Raster.h"

namespace ftc {

/// What a mask's alpha channel holds, if the mask is all of one colour.
struct AlphaUse {
  enum Kind {
    Unused,
    Drawn,
    Transparent,
    Opaque,
    /// Of two colours: all that shows is black, and what is transparent is not.
    Contrary
  };

  Kind kind = Unused;
  /// That colour, with 16 bits for each channel.
  uint64_t ink = 0;
};

/// Moves what was drawn into the channels that `Labels` reads:
///
/// - Where only alpha varies, it is the mask. Where nothing varies, the file
///   can't tell, and `prefersAlpha` decides.
/// - What was erased, and kept its colour under an alpha of 0, becomes 0.
/// - Small numbers in 16-bit colour channels become the same 8-bit numbers.
AlphaUse extractMask(Raster &mask, bool prefersAlpha);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_MASKCHANNELS_H
