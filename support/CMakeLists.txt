ftc_library(ftc_support
  SOURCES CacheFolder.cpp Hash.cpp Hub.cpp Json.cpp NvidiaLibrary.cpp ReadFiles.cpp
          SharedLibrary.cpp Suggest.cpp WriteFiles.cpp
          hub/Http.cpp hub/HubCache.cpp hub/HubClient.cpp
  LINK ${FTC_UTF8PROC} ${FTC_XXHASH} ${CMAKE_DL_LIBS})

add_subdirectory(settings)
