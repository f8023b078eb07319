ftc_library(ftc_hub FOLDERS hub LINK ftc_safetensors ${FTC_CRYPTO})
ftc_library(ftc_jinja FOLDERS jinja LINK ftc_support)
ftc_library(ftc_pictures FOLDERS pictures LINK ftc_support)
ftc_library(ftc_safetensors FOLDERS safetensors LINK ftc_support)
ftc_library(ftc_tables FOLDERS tables EXCEPT /parquet/ LINK ftc_support ${FTC_ZLIB})
ftc_library(ftc_tokenizer FOLDERS tokenizer LINK ftc_hub)

# Loaded on first use, so that only a trainer that reads Parquet needs Arrow.
if(FTC_PARQUET)
  add_library(ftc-parquet MODULE tables/parquet/Plugin.cpp)
  target_link_libraries(ftc-parquet PRIVATE ${FTC_PARQUET} ${FTC_ARROW})
  # In a bundle, its libraries lie beside it.
  set_target_properties(ftc-parquet PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/share/ftc
                        BUILD_RPATH "$ORIGIN;${FTC_DEPENDENCY_LIBRARIES}")
endif()
