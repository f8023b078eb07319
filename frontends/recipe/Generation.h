//===- Generation.h - The function that continues prompts -----------------===//

#ifndef FTC_FRONTENDS_RECIPE_GENERATION_H
#define FTC_FRONTENDS_RECIPE_GENERATION_H

#include "frontends/recipe/Tracer.h"

namespace ftc::recipe {

/// Ends the function being traced by writing the next token's logits, and the
/// likeliest token, for each prompt. Refuses a model that would not give what
/// it gives in training when it sees only its newest tokens.
void finishGeneration(Tracer &tracer, const Object &logits, const Span &site);

} // namespace ftc::recipe

#endif // FTC_FRONTENDS_RECIPE_GENERATION_H
