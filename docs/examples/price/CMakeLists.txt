cmake_minimum_required(VERSION 3.22)
project(price LANGUAGES CXX)

find_package(tpusim 0.1 REQUIRED)

add_executable(price price.cpp)
target_link_libraries(price PRIVATE tpusim::analytic)

add_executable(choose_tile choose_tile.cpp)
target_link_libraries(choose_tile PRIVATE tpusim::analytic)
