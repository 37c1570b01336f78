set(test_graphs ${CMAKE_CURRENT_BINARY_DIR}/graphs)

add_subdirectory(unit)
add_subdirectory(adapters)
add_subdirectory(bench)
add_subdirectory(conformance)

add_test(NAME own_hook_example COMMAND own_hook_test)
set_tests_properties(own_hook_example PROPERTIES LABELS unit)

add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/check ${PROJECT_SOURCE_DIR})
set_tests_properties(package PROPERTIES LABELS package)

if(RUNHOOK_TENSORFLOW AND RUNHOOK_GGML AND RUNHOOK_GRPC)
  add_test(NAME package_adapters COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/check-adapters
           ${PROJECT_BINARY_DIR} ${runhook_host_tensorflow_library} ${runhook_host_ggml_library}
           ${runhook_host_nghttp2_library})
  set_tests_properties(package_adapters PROPERTIES LABELS adapters)
endif()
