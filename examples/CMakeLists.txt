# SPDX-License-Identifier: MIT
cmake_minimum_required(VERSION 3.13)
project(hello C)

find_package(perfmark 0.1 REQUIRED)
add_executable(hello hello.c)
target_link_libraries(hello perfmark::perfmark)
