//===- ForeignNames.cpp - What other trainers call things -----------------===//

#include "support/settings/ForeignNames.h"

#include <fmt/format.h>
#include <span>

namespace ftc {
namespace {
struct Habit {
  /// Parted by spaces.
  std::string_view names;
  std::string_view advice;
};
} // namespace

static constexpr Habit foreignKeys[] = {
    {"model_name model_name_or_path pretrained_model_name_or_path model_id "
     "base_model",
     R"(name the model with 'model.from', as in model causal_lm { from = "owner/name" })"},
    {"num_classes num_labels out_channels", "did you mean 'model.classes'?"},
    {"in_channels", "did you mean 'model.channels'?"},
    {"encoder_name backbone", "did you mean 'model.encoder'?"},
    {"dataset dataset_name train_dataset train_file data_files data_path",
     "did you mean 'data.train'?"},
    {"eval_dataset eval_file validation_file validation val valid test "
     "test_size val_set_size",
     "'data.eval' takes a path, or the fraction to hold out"},
    {"max_seq_length max_seq_len seq_len sequence_len cutoff_len block_size",
     "did you mean 'data.max_length'?"},
    {"max_prompt_length max_completion_length",
     "'data.max_length' bounds the prompt and the answer together"},
    {"dataset_text_field",
     "'data.prompt' and 'data.response' name the columns"},
    {"packing padding padding_free pad_to_multiple_of",
     "examples are always packed with no padding, so drop it"},
    {"completion_only_loss assistant_only_loss train_on_inputs",
     "only responses are ever trained, so drop it"},
    {"num_workers dataloader_num_workers dataset_num_proc",
     "did you mean 'data.workers'?"},
    {"image_size img_size", "did you mean 'data.size'?"},
    {"learning_rate",
     "it is 'optimizer.lr', as in optimizer adamw { lr = 2e-5 }"},
    {"optim optimizer",
     "the optimizer is a section of its own: optimizer adamw { lr = 2e-5 }"},
    {"betas adam_beta1 adam_beta2",
     "set 'optimizer.beta1' and 'optimizer.beta2'"},
    {"adam_epsilon epsilon", "did you mean 'optimizer.eps'?"},
    {"max_grad_norm gradient_clipping grad_clip gradient_clip_val",
     "did you mean 'optimizer.clip_norm'?"},
    {"lr_scheduler_type lr_scheduler scheduler schedule",
     "the schedule is a section of its own: schedule cosine { warmup = 0.03 }"},
    {"warmup_ratio warmup_steps num_warmup_steps",
     "'schedule.warmup' takes steps or a fraction, as in schedule cosine { "
     "warmup = 0.03 }"},
    {"loss_type", "the loss is its section's kind, as in loss ipo {}"},
    {"ref_model", "did you mean 'loss.reference'?"},
    {"batch_size train_batch_size per_device_train_batch_size",
     "'train.batch' counts all the examples of a step, so multiply by any "
     "accumulation steps and devices"},
    {"gradient_accumulation_steps accumulate_grad_batches",
     "multiply 'train.batch' by it instead; a step is split into micro-batches "
     "that "
     "fit in memory"},
    {"eval_batch_size per_device_eval_batch_size micro_batch_size",
     "micro-batches are sized to fit in memory, so drop it"},
    {"num_train_epochs num_epochs max_epochs n_epochs",
     "did you mean 'train.epochs'?"},
    {"max_steps", "did you mean 'train.steps'?"},
    {"bf16 fp16 mixed_precision amp torch_dtype",
     "choose with 'train.precision', as in train { precision = bf16 }"},
    {"gradient_checkpointing",
     "it is chosen to fit in memory; train { recompute = all } forces it"},
    {"eval_steps eval_strategy evaluation_strategy",
     "'eval.every' takes an interval, as in eval { every = 100 } or 1 epoch"},
    {"metric_for_best_model", "did you mean 'eval.monitor'?"},
    {"early_stopping_patience", "did you mean 'eval.patience'?"},
    {"load_best_model_at_end", "the best model is always in best/, so drop it"},
    {"save_steps save_strategy",
     "'checkpoint.every' takes an interval, as in checkpoint { every = 100 }"},
    {"save_total_limit", "did you mean 'checkpoint.keep'?"},
    {"logging_steps", "did you mean 'log.every'?"},
    {"report_to logging_dir", "set 'log.tensorboard' or 'log.mlflow'"},
    {"wandb swanlab",
     "set 'log.tensorboard = true', and import its event files"},
    {"output_dir out_dir save_dir out",
     "the run's folder is given on the command line, with --out DIR"},
    {"resume resume_from_checkpoint",
     "a run continues when it is started again with the same --out"},
    {"device device_map use_cpu",
     "the device is given on the command line, with --device"},
    {"r lora_r lora_rank",
     "it is 'adapter.rank', as in adapter lora { rank = 16 }"},
    {"lora_alpha", "it is 'adapter.alpha', as in adapter lora { alpha = 32 }"},
    {"lora_dropout", "did you mean 'adapter.dropout'?"},
    {"target_modules lora_target_modules", "did you mean 'adapter.targets'?"},
    {"modules_to_save lora_modules_to_save",
     "did you mean 'adapter.train_whole'?"},
    {"use_peft use_lora peft_config",
     "add the section adapter lora { rank = 16 }"},
    {"load_in_4bit load_in_8bit quantization_config",
     "there is no quantization; adapter lora {} saves memory"},
    {"attn_implementation flash_attention torch_compile",
     "kernels are always compiled and fused, so drop it"},
};

static constexpr Habit foreignSections[] = {
    {"dataset datasets", "did you mean 'data'?"},
    {"training_args args config hyperparameters",
     "its keys belong in 'train', 'optimizer' and 'schedule'"},
    {"lora peft lora_config", "write adapter lora { rank = 16 }"},
    {"evaluation validation", "did you mean 'eval'?"},
    {"logging logger", "did you mean 'log'?"},
    {"mlflow", R"(write log { mlflow = { uri = "http://HOST:PORT" } })"},
    {"tensorboard wandb swanlab", "write log { tensorboard = true }"},
};

static std::optional<std::string_view> findAdvice(std::span<const Habit> habits,
                                                  std::string_view name) {
  for (const Habit &habit : habits)
    if (fmt::format(" {} ", habit.names).find(fmt::format(" {} ", name)) !=
        std::string::npos)
      return habit.advice;
  return std::nullopt;
}

std::optional<std::string_view> translateForeignKey(std::string_view name) {
  return findAdvice(foreignKeys, name);
}

std::optional<std::string_view> translateForeignSection(std::string_view name) {
  return findAdvice(foreignSections, name);
}

} // namespace ftc
