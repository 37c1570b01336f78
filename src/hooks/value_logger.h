/* The schedule of LoggingTensor and LoggingMetric: by run count or seconds, and at the end. */
#ifndef RHI_HOOKS_VALUE_LOGGER_H
#define RHI_HOOKS_VALUE_LOGGER_H

#include "hooks/builtin.h"

/* Such a hook's state starts with this, in place of the rhi_builtin. */
typedef struct rhi_value_logger {
    rhi_builtin base;
    const char *const *names;
    const char *const *labels;
    size_t count;
    bool at_end;
    bool takes_gaps; /* `log` is called even if values are missing, which then have dtype 0 */
    /* `elapsed_secs` is negative the first time. */
    rh_status (*log)(void *user, const rh_tensor *values, double elapsed_secs, rh_error *error);

    bool is_periodic, logging;
    int64_t runs;
    rh_tensor *values;
} rhi_value_logger;

/* Call it with the first group of fields filled in from the options. */
rh_status rhi_value_logger_set_up(rhi_value_logger *logger, int64_t every_steps, double every_secs,
                                  rh_error *error);

static inline const char *rhi_value_label(const rhi_value_logger *logger, size_t index) {
    return logger->labels && logger->labels[index] ? logger->labels[index] : logger->names[index];
}

rh_status rhi_value_logger_begin(void *user, rh_session *session, rh_error *error);
rh_status rhi_value_logger_before_run(void *user, rh_run *run, rh_error *error);
rh_status rhi_value_logger_after_run(void *user, rh_run *run, rh_error *error);
rh_status rhi_value_logger_end(void *user, rh_session *session, rh_error *error);

#define RHI_VALUE_LOGGER_HOOK(hook_name)                                                           \
    {                                                                                              \
        .name = (hook_name), .observer = true, .begin = rhi_value_logger_begin,                    \
        .before_run = rhi_value_logger_before_run, .after_run = rhi_value_logger_after_run,        \
        .end = rhi_value_logger_end                                                                \
    }

#endif
