add_subdirectory(data)
add_subdirectory(tokenizer)

ftc_library(
  ftc_runtime
  SOURCES
    checkpoint/Checkpoint.cpp
    checkpoint/Export.cpp
    checkpoint/Safetensors.cpp
    checkpoint/StagedFolder.cpp
    checkpoint/Transfer.cpp
    checkpoint/Weights.cpp
    cpu/CpuDevice.cpp
    cpu/Machine.cpp
    cpu/Product.cpp
    cpu/Profile.cpp
    cpu/Threads.cpp
    device/DType.cpp
    device/Plan.cpp
    logging/Console.cpp
    logging/LineFormat.cpp
    logging/MetricsLog.cpp
    logging/NumberFormat.cpp
    logging/ProgressBar.cpp
    logging/Units.cpp
    trainer/BaseModel.cpp
    trainer/Engine.cpp
    trainer/Identity.cpp
    trainer/Options.cpp
    trainer/Progress.cpp
    trainer/Reporter.cpp
    trainer/RunFolder.cpp
    trainer/Session.cpp
    trainer/Signals.cpp
    trainer/TextTask.cpp
    trainer/Trainer.cpp
    trainer/TrainingLoop.cpp
  LINK ftc_data ftc_tokenizer ftc_settings ftc_support DNNL::dnnl ${FTC_GOMP})

# Apart, so that tests can link the runtime without a compiled recipe.
ftc_library(ftc_trainer_main SOURCES trainer/Main.cpp LINK ftc_runtime)
