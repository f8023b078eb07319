add_subdirectory(core)
add_subdirectory(trainer)
add_subdirectory(tasks)
