# `cmake --install`. The prefix is laid out as the build folder is, and nothing
# in it names either one, so it can be moved. It does need the toolchain.

include(CMakePackageConfigHelpers)

# As plain files, which keeps their run path to the toolchain's libraries.
install(PROGRAMS $<TARGET_FILE:ftc> $<TARGET_FILE:ftc-opt> DESTINATION bin)

# A link to a folder of the checkout becomes a copy, and one to a program stays.
install(CODE "set(share [[${PROJECT_BINARY_DIR}/share/ftc]])")
install(CODE [[
  file(GLOB names RELATIVE "${share}" "${share}/*")
  foreach(name IN LISTS names)
    set(destination "${CMAKE_INSTALL_PREFIX}/share/ftc")
    if(IS_DIRECTORY "${share}/${name}")
      file(REAL_PATH "${share}/${name}" folder)
      file(INSTALL "${folder}/" DESTINATION "${destination}/${name}")
    else()
      file(INSTALL "${share}/${name}" DESTINATION "${destination}" USE_SOURCE_PERMISSIONS)
    endif()
  endforeach()
]])
install(DIRECTORY examples recipes DESTINATION share/ftc
        REGEX "/recipes/(std|runs)$" EXCLUDE)

install(DIRECTORY include/ftc DESTINATION include)
install(DIRECTORY dialects DESTINATION include/ftc
        FILES_MATCHING PATTERN "*.h" PATTERN "*.td")
install(DIRECTORY ${PROJECT_BINARY_DIR}/dialects DESTINATION include/ftc
        FILES_MATCHING PATTERN "*.h.inc" PATTERN CMakeFiles EXCLUDE)

configure_file(cmake/ftcConfig.cmake.in package/ftcConfig.cmake @ONLY)
# A later release builds the plugins of an earlier one.
write_basic_package_version_file(${PROJECT_BINARY_DIR}/package/ftcConfigVersion.cmake
                                 COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION lib/cmake/ftc)
