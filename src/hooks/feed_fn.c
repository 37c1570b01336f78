/* FeedFn: feeds each run what a callback gives. */
#include "hooks/builtin.h"

typedef struct feed_fn {
    rhi_builtin base;
    rh_feed_fn_options options;
} feed_fn;

static rh_status before_run(void *user, rh_run *run, rh_error *error) {
    const rh_feed_fn_options *options = &((feed_fn *)user)->options;
    const rh_feed *feeds = NULL;
    size_t count = 0;
    RHI_TRY(rhi_heard_from("get_feeds", options->get_feeds(options->user, &feeds, &count, error),
                           error));
    if (count > 0 && !feeds)
        return RHI_INVALID(error, "get_feeds gave a count of %zu, but no feeds", count);
    for (size_t i = 0; i < count; i++)
        RHI_TRY(rh_run_add_feed(run, feeds[i].name, &feeds[i].value, error));
    return RH_OK;
}

static rh_status set_up(void *user, rh_error *error) {
    const feed_fn *self = user;
    return self->options.get_feeds ? RH_OK : RHI_INVALID(error, "get_feeds is required");
}

rh_status rh_add_feed_fn_hook(rh_session *session, const rh_feed_fn_options *options,
                              rh_error *error) {
    static const rhi_recipe recipe = {.hook = {.name = "FeedFn", .before_run = before_run},
                                      RHI_STATE(feed_fn, rh_feed_fn_options),
                                      .set_up = set_up};
    return rhi_add_builtin(session, &recipe, options, error);
}
