cmake_minimum_required(VERSION 3.25)
project(fuse_swiglu LANGUAGES CXX)

find_package(ftc REQUIRED)

add_library(fuse_swiglu MODULE FuseSwiGlu.cpp)
target_link_libraries(fuse_swiglu PRIVATE ftc::plugin)
