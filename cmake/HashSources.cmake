# A script: writes OUTPUT, a C++ string literal that changes with any of SOURCES.

foreach(source IN LISTS SOURCES)
  file(SHA256 ${source} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 hash ${hashes})
file(WRITE ${OUTPUT} "\"${hash}\"\n")
