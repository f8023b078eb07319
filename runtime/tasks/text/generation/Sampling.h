//===- Sampling.h - Choosing the next token from its logits ---------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_GENERATION_SAMPLING_H
#define FTC_RUNTIME_TASKS_TEXT_GENERATION_SAMPLING_H

#include "formats/tokenizer/Tokenizer.h"

namespace ftc {

/// Draws from the softmax of `logits` / `temperature`, among the fewest of the
/// likeliest tokens that reach a probability of `topP`. `chance` is in [0, 1).
TokenId sampleToken(std::span<const float> logits, double temperature,
                    double topP, double chance);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_GENERATION_SAMPLING_H
