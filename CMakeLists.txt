cmake_minimum_required(VERSION 3.16)

file(STRINGS include/runhook/base.h version_line REGEX "^#define RH_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(runhook VERSION ${version} LANGUAGES C
        DESCRIPTION "Hooks, step profiles and TensorBoard logs for training loops")

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" is_top_level)
option(RUNHOOK_INSTALL "Add install rules" ${is_top_level})
option(RUNHOOK_BUILD_EXAMPLES "Build the examples" OFF)
option(RUNHOOK_BUILD_TESTS "Build the tests and benchmarks, which need cmocka" OFF)
option(RUNHOOK_PORTABLE "Use neither the cycle counter nor CRC instructions" OFF)
option(RUNHOOK_WERROR "Treat warnings as errors" OFF)

if(is_top_level AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(src)
if(RUNHOOK_BUILD_EXAMPLES OR RUNHOOK_BUILD_TESTS)
  add_subdirectory(examples)
endif()
if(RUNHOOK_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(RUNHOOK_INSTALL)
  include(cmake/Install.cmake)
endif()
