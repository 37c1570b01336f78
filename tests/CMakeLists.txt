add_subdirectory(unit)
add_subdirectory(bench)

add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/check ${PROJECT_SOURCE_DIR})
set_tests_properties(package PROPERTIES LABELS package)
