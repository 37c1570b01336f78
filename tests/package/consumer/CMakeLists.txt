# A user's project, which gets runhook in the way that HOW names.
cmake_minimum_required(VERSION 3.16)
project(consumer C)

if(HOW STREQUAL "find_package")
  find_package(runhook 0.1 REQUIRED)
elseif(HOW STREQUAL "add_subdirectory")
  add_subdirectory(${RUNHOOK_SOURCE} runhook)
else()
  include(FetchContent)
  FetchContent_Declare(runhook SOURCE_DIR ${RUNHOOK_SOURCE})
  FetchContent_MakeAvailable(runhook)
endif()

add_executable(with_shared ${PROGRAM})
target_link_libraries(with_shared PRIVATE runhook::runhook)
add_executable(with_static ${PROGRAM})
target_link_libraries(with_static PRIVATE runhook::static)
