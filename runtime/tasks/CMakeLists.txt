ftc_library(ftc_tasks FOLDERS . LINK ftc_trainer ftc_jinja ftc_tokenizer)

# The caches of tokens and of checked images are keyed by the code that may have filled them.
set(patterns runtime/tasks formats support)
list(TRANSFORM patterns PREPEND ${PROJECT_SOURCE_DIR}/)
list(TRANSFORM patterns APPEND /*)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
add_custom_command(
  OUTPUT SourceHash.inc
  COMMAND ${CMAKE_COMMAND} "-DSOURCES=${sources}" -DOUTPUT=SourceHash.inc
          -P ${PROJECT_SOURCE_DIR}/cmake/HashSources.cmake
  DEPENDS ${sources}
  VERBATIM)
target_sources(ftc_tasks PRIVATE SourceHash.inc)
