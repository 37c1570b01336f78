#include "support/faults.h"

#include "support/harness.h"

#include <errno.h>
#include <unistd.h>

fault_plan faults;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap fixes these names. */
#define WRAP(type, name, parameters)                                                               \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters

static bool allocation_fails(void) {
    if (!faults.count_allocations || ++faults.allocations != faults.failing_allocation)
        return false;
    errno = ENOMEM;
    return true;
}

WRAP(void *, malloc, (size_t size)) {
    return allocation_fails() ? NULL : __real_malloc(size);
}

WRAP(void *, calloc, (size_t count, size_t size)) {
    return allocation_fails() ? NULL : __real_calloc(count, size);
}

WRAP(void *, realloc, (void *memory, size_t size)) {
    return allocation_fails() ? NULL : __real_realloc(memory, size);
}

WRAP(char *, strdup, (const char *text)) {
    return allocation_fails() ? NULL : __real_strdup(text);
}

WRAP(char *, strndup, (const char *text, size_t size)) {
    return allocation_fails() ? NULL : __real_strndup(text, size);
}

void *calloc_unfailing(size_t size) {
    void *memory = __real_calloc(1, size);
    if (!memory)
        abort();
    return memory;
}

static int fail_with(int number) {
    errno = number;
    return -1;
}

WRAP(ssize_t, write, (int fd, const void *data, size_t size)) {
    static bool interrupted;
    if (faults.write_delay)
        advance_ns(faults.write_delay);
    if (faults.choppy_disk) {
        interrupted = !interrupted;
        if (interrupted)
            return fail_with(EINTR);
        size = size < 3 ? size : 3;
    }
    if (faults.disk_is_limited) {
        if (faults.disk_room == 0)
            return fail_with(ENOSPC);
        size = size < faults.disk_room ? size : faults.disk_room;
        faults.disk_room -= size;
    }
    return __real_write(fd, data, size);
}

WRAP(int, fsync, (int fd)) {
    return ++faults.syncs >= faults.first_failing_sync && faults.sync_failure
               ? fail_with(faults.sync_failure)
               : __real_fsync(fd);
}

WRAP(int, linkat, (int from_dir, const char *from, int to_dir, const char *to, int flags)) {
    return faults.no_links ? fail_with(EPERM) : __real_linkat(from_dir, from, to_dir, to, flags);
}
/* NOLINTEND(bugprone-reserved-identifier) */
