ftc_library(ftc_core FOLDERS plan distributed device LINK ftc_support)

add_subdirectory(cpu)
add_subdirectory(cuda)
