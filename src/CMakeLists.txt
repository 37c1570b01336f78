runhook_add_protos(runhook_protos event graph op_log run_metadata tensor)

# Each folder uses only those listed before it.
add_library(runhook_objects OBJECT
  base/clock.c base/directory.c base/error.c base/interner.c base/log.c base/memory.c
  base/process.c base/proto.c base/sort.c base/staged_file.c base/tensor.c base/text.c
  base/directory_lock.c base/tensor_text.c base/text_input.c
  profile/graph.c profile/link.c profile/model.c profile/node_names.c profile/run_metadata_read.c
  profile/run_metadata_write.c
  trace/collect.c trace/record.c trace/tracer.c
  timeline/lanes.c timeline/memory_use.c timeline/timeline.c
  summary/audio.c summary/crc32c.c summary/event_log.c summary/event_writer.c summary/events.c
  summary/fake_writer.c summary/histogram.c summary/image.c summary/scope.c summary/summary.c
  summary/trace_export.c summary/writer.c
  session/backend.c session/dispatch.c session/kept.c session/request.c session/session.c
  session/step.c session/timer.c
  hooks/builtin.c hooks/capture_store.c hooks/checkpoint_saver.c hooks/checkpoint_state.c
  hooks/checkpoint_store.c hooks/examples_per_second.c hooks/feed_fn.c hooks/final_ops.c
  hooks/global_step_waiter.c hooks/logging_metric.c hooks/logging_tensor.c hooks/metadata_capture.c
  hooks/nan_tensor.c hooks/profiler.c hooks/step_counter.c hooks/stop_at_step.c
  hooks/summary_saver.c hooks/sweep.c hooks/value_logger.c)
runhook_set_library_flags(runhook_objects)
target_include_directories(runhook_objects PRIVATE . ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(runhook_objects PRIVATE RHI_PORTABLE=$<BOOL:${RUNHOOK_PORTABLE}>)
target_link_libraries(runhook_objects PRIVATE runhook_protos ZLIB::ZLIB Threads::Threads)

set(objects $<TARGET_OBJECTS:runhook_objects> $<TARGET_OBJECTS:runhook_protos>)
add_library(runhook SHARED ${objects})
add_library(runhook_static STATIC ${objects})
add_library(runhook::runhook ALIAS runhook)
add_library(runhook::static ALIAS runhook_static)
set_target_properties(runhook_static PROPERTIES OUTPUT_NAME runhook EXPORT_NAME static)
runhook_set_exports(runhook ${CMAKE_CURRENT_SOURCE_DIR}/runhook.map)

foreach(target runhook runhook_static)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  # An installed package looks these up on the machine that uses it.
  target_link_libraries(${target} PRIVATE
    "$<BUILD_INTERFACE:${PROTOBUF_C_LIBRARY};${ZLIB_LIBRARIES};m;${CMAKE_THREAD_LIBS_INIT}>")
endforeach()

add_subdirectory(adapters)
