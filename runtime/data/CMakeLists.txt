ftc_library(
  ftc_data
  SOURCES
    chat/ChatTemplate.cpp
    chat/Conversation.cpp
    chat/LostParts.cpp
    chat/Replies.cpp
    chat/Spellings.cpp
    Chat.cpp
    Columns.cpp
    DataFiles.cpp
    Dataset.cpp
    ExampleLoader.cpp
    HoldOut.cpp
    LoadData.cpp
    Order.cpp
    Passes.cpp
    Preference.cpp
    PrintExamples.cpp
    Prompting.cpp
    PromptResponse.cpp
    RowEncoder.cpp
    Rows.cpp
    StopIds.cpp
    TokenCache.cpp
    UnusedParts.cpp
    formats/Gzip.cpp
    formats/JsonRows.cpp
    formats/OpenRows.cpp
    formats/ParquetRows.cpp
    formats/Recode.cpp
    formats/Records.cpp
    formats/TableRows.cpp
  LINK ftc_settings ftc_template ftc_tokenizer ${FTC_ZLIB})

# The cache of tokens is keyed by the code that may have made them.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
     ${PROJECT_SOURCE_DIR}/runtime/*.cpp ${PROJECT_SOURCE_DIR}/runtime/*.h
     ${PROJECT_SOURCE_DIR}/support/*.cpp ${PROJECT_SOURCE_DIR}/support/*.h)
list(FILTER sources EXCLUDE REGEX "/runtime/(cpu|cuda|device|selftest)/[^.]*[.][a-z]+$")
add_custom_command(
  OUTPUT SourceHash.inc
  COMMAND ${CMAKE_COMMAND} "-DSOURCES=${sources}" -DOUTPUT=SourceHash.inc
          -P ${PROJECT_SOURCE_DIR}/cmake/HashSources.cmake
  DEPENDS ${sources}
  VERBATIM)
target_sources(ftc_data PRIVATE SourceHash.inc)

# Loaded on first use, so that only a trainer that reads Parquet needs Arrow.
if(FTC_PARQUET)
  add_library(ftc-parquet MODULE parquet/Plugin.cpp)
  target_link_libraries(ftc-parquet PRIVATE ${FTC_PARQUET} ${FTC_ARROW})
  # In a bundle, its libraries lie beside it.
  set_target_properties(ftc-parquet PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/share/ftc
                        BUILD_RPATH "$ORIGIN;${FTC_DEPENDENCY_LIBRARIES}")
endif()
