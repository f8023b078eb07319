ftc_library(
  ftc_data
  SOURCES
    Dataset.cpp
    Encoders.cpp
    HoldOut.cpp
    LoadData.cpp
    Order.cpp
    Passes.cpp
    PrintExamples.cpp
    PromptResponse.cpp
    Rows.cpp
  LINK ftc_settings ftc_tokenizer)
