/* Which runs are slow enough to save, and how many such surprises the disk is to take. */
#ifndef RHI_HOOKS_PROFILER_SLOW_STEPS_H
#define RHI_HOOKS_PROFILER_SLOW_STEPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { RHI_RECENT_RUNS = 31 };

/* Zeroed, these are at their start. */
typedef struct rhi_slow_steps {
    int64_t recent_ns[RHI_RECENT_RUNS]; /* a ring */
    size_t seen;
    int64_t spell_ns; /* the slowest saved run since the last usual one */
} rhi_slow_steps;

typedef struct rhi_allowance {
    int64_t spent;
    int64_t refilled_ns;
    int64_t refused;
} rhi_allowance;

/* Takes note of a run. `excused_ns` of it may be the profiler's own doing. */
bool rhi_is_slow_step(rhi_slow_steps *slow, double factor, int64_t ns, int64_t excused_ns);

/* There are 20 at first, and one more every ten minutes while there are fewer. */
bool rhi_allowance_take(rhi_allowance *allowance, int64_t now_ns);

#endif
