ftc_library(ftc_frontend MLIR
  SOURCES deepspeed/Import.cpp huggingface/Config.cpp recipe/Mesh.cpp
          recipe/Adapter.cpp recipe/AxisPrimitives.cpp recipe/Batch.cpp
          recipe/Calls.cpp recipe/Expressions.cpp recipe/Generation.cpp
          recipe/Object.cpp recipe/Parser.cpp recipe/Pointwise.cpp
          recipe/Primitives.cpp recipe/Program.cpp recipe/Recipe.cpp
          recipe/Sections.cpp recipe/Statements.cpp recipe/Step.cpp
          recipe/Tracer.cpp recipe/ValueNames.cpp
          recipe/Groups.cpp recipe/ImagePrimitives.cpp recipe/Images.cpp
          recipe/LayerState.cpp recipe/Terms.cpp
  LINK ftc_dialects ftc_settings)
