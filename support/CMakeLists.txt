ftc_library(ftc_support
  SOURCES Hash.cpp Hub.cpp Json.cpp ReadFiles.cpp Suggest.cpp WriteFiles.cpp
          hub/Http.cpp hub/HubCache.cpp hub/HubClient.cpp
  LINK ${FTC_UTF8PROC} ${FTC_XXHASH} ${CMAKE_DL_LIBS})

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/settings/CMakeLists.txt)
  add_subdirectory(settings)
endif()
