function(add_benchmark name)
  add_executable(${name} ${name}.c)
  runhook_set_warnings(${name})
  target_link_libraries(${name} PRIVATE bench_support ${ARGN})
endfunction()

add_library(bench_support STATIC measure.c)
runhook_set_warnings(bench_support)
target_link_libraries(bench_support PUBLIC example_common)

add_benchmark(bench_capture)
add_benchmark(bench_core)
target_include_directories(bench_core PRIVATE ${PROJECT_SOURCE_DIR}/src)

add_benchmark(bench_soak)
add_test(NAME soak COMMAND bench_soak)
set_tests_properties(soak PROPERTIES LABELS soak)

if(RUNHOOK_TENSORFLOW)
  add_benchmark(bench_tensorflow example_tensorflow runhook::tensorflow)
  target_compile_definitions(bench_tensorflow PRIVATE GRAPHS="${test_graphs}")
  add_dependencies(bench_tensorflow test_graphs)
endif()
