add_subdirectory(simt)
