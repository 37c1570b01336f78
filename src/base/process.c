#define _GNU_SOURCE /* NOLINT: for the thread's id and name */
#include "base/process.h"

#include <pthread.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#include <sys/syscall.h>
#endif

/* Written only in a new child, while it has a single thread. */
uint32_t rhi_fork_count;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void before_fork(void) {
    pthread_mutex_lock(&lock);
}

static void after_fork_in_child(void) {
    rhi_fork_count++;
    pthread_mutex_unlock(&lock);
}

static void install_fork_handlers(void) {
    pthread_atfork(before_fork, rhi_process_unlock, after_fork_in_child);
}

static void watch_forks(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_fork_handlers);
}

void rhi_process_lock(void) {
    watch_forks();
    pthread_mutex_lock(&lock);
}

void rhi_process_unlock(void) {
    pthread_mutex_unlock(&lock);
}

uint32_t rhi_process_id(void) {
    watch_forks();
    return rhi_fork_count;
}

uint32_t rhi_thread_id(void) {
#ifdef __linux__
    return (uint32_t)syscall(SYS_gettid);
#else
    return (uint32_t)(uintptr_t)pthread_self();
#endif
}

void rhi_thread_name(char name[RHI_THREAD_NAME_SIZE]) {
    name[0] = '\0';
#ifdef __linux__
    prctl(PR_GET_NAME, name);
#endif
}
