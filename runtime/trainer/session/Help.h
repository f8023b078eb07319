//===- Help.h - What a trainer's --help says below the flags --------------===//

#ifndef FTC_RUNTIME_TRAINER_SESSION_HELP_H
#define FTC_RUNTIME_TRAINER_SESSION_HELP_H

#include <map>
#include <string>

namespace ftc {

/// For one of a trainer's commands, or for training if `command` is empty.
inline std::string getTrainerLesson(const std::string &command) {
  static const std::map<std::string, const char *> lessons = {
      {"",
       R"(With no subcommand, it trains. Ctrl-C saves a checkpoint, and the same command
continues from it.

Examples:
  TRAINER --smoke
  TRAINER --out run --set optimizer.lr=1e-4 --set log.tensorboard=true
  TRAINER --out run --set train.epochs=3 --allow-change train.epochs
  TRAINER --out second --init-from run/final
  TRAINER --out timed --profile --set train.steps=5

The run's folder holds:
  report.html      curves and samples, kept up to date
  metrics.jsonl    a line for each step and evaluation
  final/, best/    the last model, and the best on data.eval
  checkpoints/     what a resume needs

`ftc check RECIPE --keys` lists the keys that --set takes.)"},

      {"data",
       R"(Look at these before a long run. For text, the trained tokens are marked.

Example:
  TRAINER data --set data.train=other.jsonl --set data.limit=5)"},

      {"eval",
       R"(It prints a line of JSON. Before there is a run, it evaluates the base model.

Example:
  TRAINER eval --out run --set data.eval=test.jsonl)"},

      {"generate",
       R"(It uses the run's best weights, and frames a prompt as training did.

Example:
  TRAINER generate --out run --max-new-tokens 64 "What is 2 + 2?")"},

      {"predict", R"(It uses the run's best weights.

Example:
  TRAINER predict --out run photos/ --to masks/)"},

      {"export", R"(Examples:
  TRAINER export --resume run/checkpoints/step-100 --to model-100
  TRAINER export --out run --merge --to merged)"},

      {"self-test",
       R"(It needs no data or weights, and exits 1 if a check fails. Run it first on a new
machine.)"},
  };
  auto found = lessons.find(command);
  return found == lessons.end() ? "" : found->second;
}

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SESSION_HELP_H
