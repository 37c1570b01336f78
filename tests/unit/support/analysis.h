/* An analyzer that lasts for one test, and short ways to feed and ask it. */
#ifndef TESTS_ANALYSIS_H
#define TESTS_ANALYSIS_H

#include "support/harness.h"

extern rh_analyzer *analyzer;

int set_up_analyzer(void **state);
int tear_down_analyzer(void **state);
#undef TEST
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up_analyzer, tear_down_analyzer)

/* Ends the traced step, and adds it by way of its RunMetadata, as the command would. */
void analyze_step(void);

/* An op of this many microseconds, with inputs if there are any before the NULL. */
rh_span op(const char *name, const char *type, int64_t micros, ...);

/* A backend's step. Each op is "device name type start length", and a ";" follows it. */
void analyze_foreign(int64_t step, const char *ops);

/* These live until the next such call. */
rh_view *view_with(rh_view_options options);
#define VIEW(...) view_with((rh_view_options){sizeof(rh_view_options), __VA_ARGS__})
rh_advice *advice_with(rh_advice_options options);
#define ADVICE(...) advice_with((rh_advice_options){sizeof(rh_advice_options), __VA_ARGS__})

/* A dot for each level below the first, the label and the total time, as in "a=3 .b=2". */
const char *outline(const rh_view *view);

const rh_row *row_named(const rh_view *view, const char *name);

/* A "!" for a warning, the rule, the subject and the value, as in "!input_wait:load=0.5". */
const char *findings(const rh_advice *advice);

#endif
