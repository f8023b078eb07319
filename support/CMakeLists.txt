ftc_library(ftc_support
  SOURCES CacheFolder.cpp Glob.cpp Hash.cpp Hub.cpp Json.cpp Machine.cpp NamelessFile.cpp
          NvidiaLibrary.cpp Peft.cpp ReadFiles.cpp SharedLibrary.cpp Spool.cpp
          Suggest.cpp Text.cpp WriteFiles.cpp
          hub/DatasetFiles.cpp hub/Http.cpp hub/HubCache.cpp hub/HubClient.cpp
          hub/HubRepository.cpp hub/Sha256.cpp
  LINK ${FTC_UTF8PROC} ${FTC_XXHASH} ${CMAKE_DL_LIBS})

add_subdirectory(settings)
