# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(verdict LANGUAGES CXX)

find_package(unknot 0.1 REQUIRED)
add_executable(verdict verdict.cpp)
target_link_libraries(verdict PRIVATE unknot::core)
