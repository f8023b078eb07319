//===- BuiltInKeys.cpp - The keys that no definition declares -------------===//

#include "support/settings/Key.h"

#include <algorithm>

namespace ftc {

static Key compiled(Key key) {
  key.compiledIn = true;
  return key;
}

/// For a key that changes a run's numbers by rounding at most.
static Key incidental(Key key) {
  key.affectsResult = false;
  return key;
}

const std::vector<Key> &getBuiltInKeys() {
  using enum KeyType;
  constexpr KeyRange any = KeyRange::Any;
  constexpr KeyRange positive = KeyRange::Positive;
  constexpr KeyRange powerOfTwo = KeyRange::PowerOfTwo;
  static const std::vector<Key> keys = {
      {"model.from", ModelSource, "none", any, {"none"}},
      {"model.tokenizer", ModelSource, "none", any, {"none"}},
      {"model.init", Word, "pretrained", any, {"pretrained", "random"}},
      compiled({"model.freeze", Strings, "[]"}),
      compiled({"adapter.kind", Word, "none", any, {"none", "lora"}}),
      {"loss.reference", ModelSource, "auto", any, {"auto"}},

      compiled({"data.kind",
                Word,
                "prompt_response",
                any,
                {"prompt_response", "chat", "preference", "images"}}),
      {"data.train", Paths, ""},
      {"data.eval", PathsOrFraction, "none", any, {"none"}},
      {"data.group_by", String, "none", any, {"none"}},
      {"data.shuffle", Bool, "true"},
      {"data.limit", Integer, "none", positive, {"none", "all"}},
      {"data.on_error", Word, "stop", any, {"stop", "skip"}},

      {"optimizer.clip_norm", Number, "off", positive, {"off", "none"}},
      compiled({"optimizer.norm_type", Number, "2", positive}),

      {"train.epochs", Integer, "auto", positive, {"auto", "none"}},
      {"train.steps", Integer, "none", positive, {"none"}},
      {"train.batch", Integer, "8", positive, {"auto"}},
      incidental(compiled({"train.max_batch", Integer, "64", positive})),
      {"train.seed", Integer, "0", KeyRange::NonNegative},
      compiled({"train.precision",
                Word,
                "auto",
                any,
                {"auto", "f32", "bf16", "f16", "f64"}}),
      {"train.loss_scale", Number, "dynamic", powerOfTwo, {"dynamic"}},
      {"train.loss_scale_initial", Number, "65536", powerOfTwo},
      {"train.loss_scale_min", Number, "1", powerOfTwo},
      {"train.loss_scale_window", Integer, "2000", positive},
      {"train.on_nonfinite", Word, "stop", any, {"stop", "skip"}},
      incidental({"train.deterministic", Bool, "true"}),
      incidental({"train.accumulate", Integer, "auto", positive, {"auto"}}),
      incidental(compiled(
          {"train.micro_tokens", Integer, "auto", positive, {"auto"}})),
      incidental(compiled(
          {"train.recompute", Word, "auto", any, {"auto", "none", "all"}})),
      incidental(compiled({"train.memory", Memory, "auto", any, {"auto"}})),
      incidental(
          compiled({"train.loss_chunk", Integer, "auto", positive, {"auto"}})),

      incidental(compiled({"sharding.ranks", Integer, "1", positive})),
      incidental(
          compiled({"sharding.zero", Integer, "0", KeyRange::NonNegative})),
      incidental(compiled({"sharding.offload", Bool, "false"})),
      incidental(compiled({"sharding.bucket", Memory, "auto", any, {"auto"}})),
      incidental(compiled({"sharding.deepspeed", Path, "none", any, {"none"}})),

      incidental({"eval.every", Intervals, "1 epoch"}),
      incidental({"eval.limit", Integer, "none", positive, {"none", "all"}}),
      incidental({"eval.metrics", Strings, "all", any, {"all"}}),
      {"eval.monitor", String, "auto", any, {"auto"}},
      {"eval.mode", Word, "auto", any, {"auto", "min", "max"}},
      {"eval.patience", Integer, "none", positive, {"none", "off"}},
      {"eval.min_delta", Number, "0", KeyRange::NonNegative},

      incidental({"eval.answer", String, "none", any, {"none"}}),
      incidental({"eval.samples", Integer, "0", KeyRange::NonNegative}),
      incidental({"eval.max_new_tokens", Integer, "256", positive}),
      incidental({"eval.temperature", Number, "0", KeyRange::NonNegative}),
      incidental({"eval.top_p", Number, "1", KeyRange::Fraction}),

      incidental({"checkpoint.every", Intervals, "30 min"}),
      incidental({"checkpoint.keep", Integer, "2", positive, {"all"}}),
      incidental({"checkpoint.dtype",
                  Word,
                  "auto",
                  any,
                  {"auto", "f32", "bf16", "f16", "f64"}}),

      incidental({"log.every", Intervals, "auto", any, {"auto"}}),
      incidental({"log.line", String, "none", any, {"none"}}),
      incidental({"log.summary", Bool, "true"}),
      incidental({"log.tensorboard", Bool, "false"}),
      incidental({"log.mlflow", Any, "false", any, {"none", "off"}}),
  };
  return keys;
}

static std::vector<Key> getTextKeys() {
  using enum KeyType;
  constexpr KeyRange any = KeyRange::Any;
  constexpr KeyRange positive = KeyRange::Positive;
  return {
      {"data.prompt", String, R"("prompt")"},
      {"data.prompt_template", String, "none", any, {"none"}},
      {"data.append_eos", Bool, "true"},
      {"data.max_length", Integer, "auto", positive, {"auto"}},
      {"data.overflow", Word, "truncate", any, {"truncate", "drop", "stop"}},
      incidental(
          {"data.workers", Integer, "auto", KeyRange::NonNegative, {"auto"}}),
      {"data.allow_unused", Strings, "[]"},
      {"data.version", Integer, "2", positive},
      {"data.encoding", String, "auto", any, {"auto"}},
      incidental(
          {"data.prefetch", Integer, "none", KeyRange::NonNegative, {"none"}}),
  };
}

/// What each kind of text adds to `getTextKeys`.
static std::vector<Key> getRowKeys(std::string_view kind) {
  using enum KeyType;
  constexpr KeyRange any = KeyRange::Any;
  Key response{"data.response", String, R"("response")"};
  Key separator{"data.separator", String, R"("\n")"};
  if (kind == "prompt_response")
    return {
        response, separator, {"data.weight", String, "none", any, {"none"}}};
  std::vector<Key> keys = {
      {"data.messages", String, R"("messages")"},
      {"data.system", String, R"("system")", any, {"none"}},
      {"data.tools", String, R"("tools")", any, {"none"}},
      {"data.weight", String, R"("weight")", any, {"none"}},
      {"data.chat_template", ModelSource, "auto", any, {"auto"}},
      {"data.template_variables", Map, "none", any, {"none"}},
      {"data.template_date", String, "auto", any, {"auto"}},
  };
  if (kind == "chat")
    keys.push_back(response);
  else
    keys.insert(keys.end(), {separator,
                             {"data.chosen", String, R"("chosen")"},
                             {"data.rejected", String, R"("rejected")"},
                             {"data.as_chat", Bool, "auto", any, {"auto"}},
                             incidental({"data.share_prompt", Bool, "true"})});
  return keys;
}

static std::vector<Key> getImageKeys() {
  using enum KeyType;
  constexpr KeyRange any = KeyRange::Any;
  constexpr KeyRange natural = KeyRange::NonNegative;
  return {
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
}

std::vector<Key> getDataKeys(std::string_view kind) {
  if (kind == "images")
    return getImageKeys();
  std::vector<Key> keys = getTextKeys();
  std::ranges::copy(getRowKeys(kind), std::back_inserter(keys));
  return keys;
}

std::vector<Key> getAdapterKeys() {
  using enum KeyType;
  constexpr KeyRange any = KeyRange::Any;
  return {
      compiled({"adapter.rank", Integer, "16", KeyRange::Positive}),
      compiled({"adapter.alpha", Number, "16", KeyRange::Positive}),
      compiled({"adapter.dropout", Number, "0", KeyRange::BelowOne}),
      compiled({"adapter.targets", Strings, "all", any, {"all"}}),
      compiled({"adapter.base_dtype",
                Word,
                "auto",
                any,
                {"auto", "f32", "bf16", "f16"}}),
  };
}

} // namespace ftc
