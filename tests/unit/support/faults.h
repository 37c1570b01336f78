/* Makes the library's allocations and file calls fail. Set these only while one thread runs. */
#ifndef TESTS_FAULTS_H
#define TESTS_FAULTS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct fault_plan {
    bool count_allocations;
    long allocations;
    long failing_allocation; /* counted from 1 */

    bool disk_is_limited;
    size_t disk_room;        /* bytes until ENOSPC */
    bool choppy_disk;        /* writes are interrupted, and take three bytes at a time */
    bool no_links;           /* as on FAT */
    long write_delay;        /* nanoseconds that each write adds to the test clock */
    int sync_failure;        /* an errno value */
    long first_failing_sync; /* counted from 1 */
    long syncs;
} fault_plan;

extern fault_plan faults;

void *calloc_unfailing(size_t size);

#endif
