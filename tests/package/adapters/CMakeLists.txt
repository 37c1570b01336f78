# A user's project with all adapters, from an installed runhook.
cmake_minimum_required(VERSION 3.16)
project(adapters C)
find_package(runhook REQUIRED)

add_executable(with_shared main.c)
target_link_libraries(with_shared PRIVATE runhook::tensorflow runhook::ggml runhook::grpc ${HOSTS})
add_executable(with_static main.c)
target_link_libraries(with_static PRIVATE runhook::tensorflow_static runhook::ggml_static
                                          runhook::grpc_static ${HOSTS})
