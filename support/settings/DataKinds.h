//===- DataKinds.h - The kinds of data ------------------------------------===//
//
// Each kind declares its changing axes, the fields of its batch and its keys.
// The tracer, the planner and the trainer read these, and the passes read the
// axes from the IR.
//
//===----------------------------------------------------------------------===//

#ifndef FTC_SUPPORT_SETTINGS_DATAKINDS_H
#define FTC_SUPPORT_SETTINGS_DATAKINDS_H

#include "support/settings/BuiltInKeys.h"
#include "support/settings/DataKind.h"

namespace ftc::kinds {

using enum KeyType;
using keys::any, keys::natural, keys::positive, keys::compiled,
    keys::incidental;
using Field = BatchField::Type;

// Text.

inline constexpr CountedAxis textAxes[] = {{"tokens", CountKind::Elements},
                                           {"rows", CountKind::Selection},
                                           {"examples", CountKind::Examples},
                                           {"keys", CountKind::Repetition}};

inline constexpr BatchField textFields[] = {
    {"ids", Field::Integer, {"tokens"}},
    {"positions", Field::Integer, {"tokens"}},
    {"seeds", Field::Integer, {"tokens"}},
    {"rows", Field::Integer, {"rows"}},
    {"targets", Field::Integer, {"rows"}},
    {"examples", Field::Integer, {"rows"}},
    {"weights", Field::Float, {"rows"}},
    {"reference", Field::Float, {"rows"}},
};

inline constexpr BuiltInKey textKeys[] = {
    compiled({"data.columns", Strings, "[]"}),
    {"data.prompt", String, R"("prompt")"},
    {"data.prompt_template", String, "none", any, {"none"}},
    {"data.append_eos", Bool, "true"},
    {"data.max_length", Integer, "auto", positive, {"auto"}},
    {"data.overflow", Word, "truncate", any, {"truncate", "drop", "stop"}},
    incidental({"data.workers", Integer, "auto", natural, {"auto"}}),
    {"data.allow_unused", Strings, "[]"},
    {"data.version", Integer, "2", positive},
    {"data.encoding", String, "auto", any, {"auto"}},
    incidental({"data.prefetch", Integer, "none", natural, {"none"}}),
};

inline constexpr BuiltInKey responseKey{"data.response", String,
                                        R"("response")"};
inline constexpr BuiltInKey separatorKey{"data.separator", String, R"("\n")"};

inline constexpr BuiltInKey promptResponseKeys[] = {
    responseKey, separatorKey, {"data.weight", String, "none", any, {"none"}}};

inline constexpr DataKind promptResponse{.name = "prompt_response",
                                         .description = "text",
                                         .axes = textAxes,
                                         .unit = "token",
                                         .fields = {textFields},
                                         .keys = {textKeys, promptResponseKeys},
                                         .sequences = 1,
                                         .rate = "2e-5",
                                         .adapterRate = "2e-4"};

inline constexpr BuiltInKey conversationKeys[] = {
    {"data.messages", String, R"("messages")"},
    {"data.system", String, R"("system")", any, {"none"}},
    {"data.tools", String, R"("tools")", any, {"none"}},
    {"data.weight", String, R"("weight")", any, {"none"}},
    {"data.chat_template", ModelSource, "auto", any, {"auto"}},
    {"data.template_variables", Map, "none", any, {"none"}},
    {"data.template_date", String, "auto", any, {"auto"}},
};

inline constexpr DataKind chat{
    .name = "chat",
    .description = "text",
    .axes = textAxes,
    .unit = "token",
    .fields = {textFields},
    .keys = {textKeys, conversationKeys, {&responseKey, 1}},
    .sequences = 1,
    .rate = "2e-5",
    .adapterRate = "2e-4"};

// Pairs.

inline constexpr BatchField pairFields[] = {
    {"rejected", Field::Float, {"rows"}}, {"chosen_rows", Field::Total}};

inline constexpr BuiltInKey pairKeys[] = {
    separatorKey,
    {"data.chosen", String, R"("chosen")"},
    {"data.rejected", String, R"("rejected")"},
    {"data.as_chat", Bool, "auto", any, {"auto"}},
    incidental({"data.share_prompt", Bool, "true"}),
};

/// Its two answers and their reference must all come from one model, so it
/// takes no dropout.
inline constexpr DataKind preference{
    .name = "preference",
    .description = "pairs of answers",
    .axes = textAxes,
    .unit = "token",
    .fields = {textFields, pairFields},
    .keys = {textKeys, conversationKeys, pairKeys},
    .sequences = 2,
    .takesDropout = false,
    .rate = "5e-6",
    .adapterRate = "5e-5"};

// Images.

inline constexpr CountedAxis imageAxes[] = {{"examples", CountKind::Examples}};

inline constexpr BatchField imageFields[] = {
    {"images", Field::Float, {"examples", "height", "width", "channel"}},
    {"labels", Field::Integer, {"examples", "height", "width"}},
    {"seeds", Field::Integer, {"examples"}},
    {"pixels", Field::Total},
    {"class_pixels", Field::Total, {"class"}},
};

inline constexpr BuiltInKey imageKeys[] = {
    // The sets are compared by their contents, wherever they are.
    incidental({"data.root", Path, "none", any, {"none"}}),
    {"data.train", Path, "auto", any, {"auto"}},
    {"data.eval", PathOrFraction, "auto", any, {"none", "auto"}},
    compiled({"data.size", Size, "[256, 256]"}),
    {"data.split_seed", Integer, "0", natural},
    {"data.split", Word, "content", any, {"content", "name"}},
    {"data.labels", Map, "auto", any, {"auto"}},
    {"data.mask_threshold", Number, "none", natural, {"none"}},
    {"data.unknown_labels", Word, "stop", any, {"stop", "ignore", "nearest"}},
    {"data.mask_orientation", Word, "auto", any, {"auto", "shown", "stored"}},
    {"data.mask_reading", Word, "checked", any, {"checked", "plain"}},
    {"data.augment", Any, "none", any, {"none"}},
    {"data.corners", Word, "mean", any, {"mean", "black"}},
    {"data.normalize", Any, "auto", any, {"auto"}},
    incidental({"data.workers", Integer, "auto", natural, {"auto"}}),
    incidental({"data.prefetch", Integer, "2", natural}),
    incidental({"data.cache", Memory, "25%", any, {"none", "off"}}),
    {"eval.threshold", Number, "0.5", KeyRange::Fraction},
    {"eval.include_background", Bool, "false"},
    {"eval.resolution", Word, "original", any, {"original", "resized"}},
    incidental({"eval.pictures", Integer, "4", natural}),
};

inline constexpr DataKind images{.name = "images",
                                 .description = "images and masks",
                                 .axes = imageAxes,
                                 .unit = "image",
                                 .fields = {imageFields},
                                 .keys = {imageKeys},
                                 .rate = "1e-4",
                                 .adapterRate = "1e-4"};

/// The first is the default.
inline constexpr const DataKind *all[] = {&promptResponse, &chat, &preference,
                                          &images};

} // namespace ftc::kinds

#endif // FTC_SUPPORT_SETTINGS_DATAKINDS_H
