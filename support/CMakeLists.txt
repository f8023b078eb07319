ftc_library(ftc_support
  SOURCES CacheFolder.cpp Glob.cpp Hash.cpp Hub.cpp Json.cpp Machine.cpp ModelConfig.cpp
          NamelessFile.cpp NvidiaLibrary.cpp Nvrtc.cpp Ownership.cpp Peft.cpp ReadFiles.cpp SharedLibrary.cpp Spool.cpp
          Suggest.cpp Text.cpp WriteFiles.cpp
          hub/DatasetFiles.cpp hub/Http.cpp hub/HubCache.cpp hub/HubClient.cpp
          hub/HubRepository.cpp hub/Sha256.cpp
  LINK ${FTC_UTF8PROC} ${FTC_XXHASH} ${CMAKE_DL_LIBS})
if(FTC_HAS_CUDA)
  set_source_files_properties(Nvrtc.cpp PROPERTIES COMPILE_OPTIONS -isystem${FTC_CUDA_INCLUDE})
endif()

add_subdirectory(settings)
