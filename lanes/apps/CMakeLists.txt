# The Qt fixture on Windows and macOS, through build_qt.py. On Linux, the Makefile builds it.
cmake_minimum_required(VERSION 3.21)
project(fixture CXX)
set(CMAKE_CXX_STANDARD 17)
find_package(Qt6 REQUIRED COMPONENTS Widgets)
add_executable(qt6 WIN32 qt6.cpp)
target_link_libraries(qt6 PRIVATE Qt6::Widgets)
# As an expression, so that Visual Studio adds no folder for its configuration.
set_target_properties(qt6 PROPERTIES RUNTIME_OUTPUT_DIRECTORY "$<1:${CMAKE_SOURCE_DIR}/build>")
if(WIN32)
  # Windows finds Qt's libraries and plugins only beside the program.
  add_custom_command(TARGET qt6 POST_BUILD COMMAND Qt6::windeployqt --no-translations "$<TARGET_FILE:qt6>")
endif()
