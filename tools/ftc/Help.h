//===- Help.h - What --help says below the flags --------------------------===//

#ifndef FTC_TOOLS_FTC_HELP_H
#define FTC_TOOLS_FTC_HELP_H

#include <map>
#include <string>

namespace ftc {

/// For `ftc` or one of its commands.
inline std::string getCommandLesson(const std::string &command) {
  static const std::map<std::string, const char *> lessons = {
      {"ftc", R"(A recipe names a model, its data, a loss and an optimizer:

  model causal_lm { from = "HuggingFaceTB/SmolLM2-135M-Instruct" }
  data prompt_response { train = "train.jsonl" }
  loss cross_entropy {}
  optimizer adamw { lr = 2e-5, clip_norm = 1.0 }

To begin:
  ftc init sft               write sft.ftc; then point it at your data
  ftc run sft.ftc --smoke    try two steps
  ftc run sft.ftc            train; runs/sft/report.html shows the curves

`ftc COMMAND --help` has examples. The exit status is 0 when done, 2 for bad
input, and 1 for any other failure.)"},

      {"init", R"(Kinds:
  sft             prompts and their responses
  chat            conversations, through the model's chat template
  dpo             pairs of a better and a worse answer
  segmentation    images and their masks

The recipe's comments show the data that it expects. No file is overwritten.)"},

      {"check",
       R"(It reads the model's config.json, but no data or weights, and is silent if all
is well.

Examples:
  ftc check sft.ftc
  ftc check sft.ftc --keys    all that the recipe and --set can change)"},

      {"compile",
       R"(A trainer is a program that needs no Python. Paths, rates, the batch and logging
can change when it runs. The model's shape, the target, the precision and the
memory budget are compiled in.

Examples:
  ftc compile sft.ftc -o trainer && ./trainer --help
  ftc compile sft.ftc -o trainer --arch sm_80,sm_90    for GPUs elsewhere
  ftc compile sft.ftc -o folder --bundle               with its libraries and data
  ftc compile sft.ftc -o trainer --dump-ir ir          read what each phase did

To edit the IR between two phases:
  ftc compile sft.ftc --compile-to fuse -o fused.mlir
  ftc compile sft.ftc --compile-from fused.mlir -o trainer
The phases are import, specialize, differentiate, partition, recompute, fuse,
plan and emit.)"},

      {"run",
       R"(It uses a GPU if there is one. Other arguments go to the trainer, and
`ftc run RECIPE help` lists those. Run the same command again to continue.

Examples:
  ftc run sft.ftc data                 see the examples as they are trained
  ftc run sft.ftc --smoke              two steps, then evaluate, save and export
  ftc run sft.ftc --out runs/fast --set optimizer.lr=1e-4
  ftc run sft.ftc generate "Hello"     ask the trained model)"},

      {"plan",
       R"(It needs only the model's config.json: no weights, no data and no device.

Examples:
  ftc plan sft.ftc
  ftc plan sft.ftc --arch sm_80 --set train.memory=24GiB    would it fit there?
  ftc plan sft.ftc --explain-fusion                         what shares a kernel?)"},

      {"verify",
       R"(Use it after writing a layer, a loss or a fusion. It exits 1 if a check fails.

Examples:
  ftc verify sft.ftc
  ftc verify sft.ftc --patterns mine.pdll)"},
  };
  auto found = lessons.find(command);
  return found == lessons.end() ? "" : found->second;
}

} // namespace ftc

#endif // FTC_TOOLS_FTC_HELP_H
