//===- MicroBatchShape.h - What a recipe leaves open about a micro-batch --===//

#ifndef FTC_TOOLS_FTC_PLANNER_MICROBATCHSHAPE_H
#define FTC_TOOLS_FTC_PLANNER_MICROBATCHSHAPE_H

#include "frontends/recipe/Recipe.h"
#include "tools/ftc/CodeTarget.h"

namespace ftc {

int64_t countRanks(const Settings &settings);
int64_t countExamplesPerRank(const Settings &settings, int64_t batch);

/// What the longest example takes of a micro-batch: its tokens, or 1 for an
/// image.
int64_t getExampleSize(const ImportedRecipe &recipe);

/// Whether a micro-batch's result depends on all of its examples, as under
/// BatchNorm.
bool couplesExamples(const ImportedRecipe &recipe);

/// The fastest options that the recipe allows, with the tokens that keep the
/// device busy.
PipelineOptions getBaseOptions(const ImportedRecipe &recipe,
                               const CodeTarget &target, bool optimized);

/// The choices of tokens or images in a micro-batch, from the most to the
/// fewest.
std::vector<int64_t> listMicroBatchBounds(const ImportedRecipe &recipe,
                                          int64_t batch, int64_t enoughTokens);

/// Whether the key-value cache may be no longer than a micro-batch.
bool allowsShortCache(const Settings &settings);

} // namespace ftc

#endif // FTC_TOOLS_FTC_PLANNER_MICROBATCHSHAPE_H
