# A user's project with both adapters, from an installed runhook.
cmake_minimum_required(VERSION 3.16)
project(adapters C)
find_package(runhook REQUIRED)

add_executable(with_shared main.c)
target_link_libraries(with_shared PRIVATE runhook::tensorflow runhook::ggml ${HOSTS})
add_executable(with_static main.c)
target_link_libraries(with_static PRIVATE runhook::tensorflow_static runhook::ggml_static ${HOSTS})
