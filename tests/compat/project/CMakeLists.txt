# An application's build, as it would be for Arm NN. install-check gives it PROGRAM.
cmake_minimum_required(VERSION 3.21)
project(application LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 14)

find_package(Armnn REQUIRED)
add_executable(application ${PROGRAM})
target_link_libraries(application PRIVATE Armnn::Armnn Armnn::armnnUtils Armnn::armnnTfLiteParser)
