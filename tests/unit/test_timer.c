#include "support/harness.h"

#include <math.h>

static void test_it_takes_exactly_one_good_interval(void **state) {
    rh_timer *timer;
    FAILS(rh_timer_create(session, 1, 1, &timer, &why), RH_INVALID_ARGUMENT, "not both");
    FAILS(rh_timer_create(session, 0, 0, &timer, &why), RH_INVALID_ARGUMENT, "not neither");
    FAILS(rh_timer_create(session, -1, 0, &timer, &why), RH_INVALID_ARGUMENT,
          "every_steps is negative: -1");
    FAILS(rh_timer_create(session, 0, -0.5, &timer, &why), RH_INVALID_ARGUMENT, "not -0.5");
    FAILS(rh_timer_create(session, 0, NAN, &timer, &why), RH_INVALID_ARGUMENT, "not nan");
    FAILS(rh_timer_create(session, 1, NAN, &timer, &why), RH_INVALID_ARGUMENT, "not nan");
    FAILS(rh_timer_create(session, 0, INFINITY, &timer, &why), RH_INVALID_ARGUMENT, "not inf");
    assert_null(timer);
}

static void test_by_steps(void **state) {
    rh_timer *timer;
    OK(rh_timer_create(session, 3, 0, &timer, &why));
    assert_true(rh_timer_is_due(timer, 5));
    assert_false(rh_timer_update(timer, 5, NULL, NULL));
    advance_secs(1000);
    assert_false(rh_timer_is_due(timer, 5) || rh_timer_is_due(timer, 7));
    assert_true(rh_timer_is_due(timer, 8) && rh_timer_is_due(timer, INT64_MAX));
    assert_true(rh_timer_is_due(timer, 4));
    rh_timer_destroy(timer);
}

static void test_by_seconds(void **state) {
    rh_timer *timer;
    OK(rh_timer_create(session, 0, 0.1, &timer, &why));
    assert_true(rh_timer_is_due(timer, 1));
    rh_timer_update(timer, 1, NULL, NULL);
    advance_ns(99999999);
    assert_false(rh_timer_is_due(timer, 1000));
    advance_ns(1);
    assert_true(rh_timer_is_due(timer, 2));
    assert_false(rh_timer_is_due(timer, 1));
    rh_timer_destroy(timer);
}

static void test_an_update_gives_what_has_elapsed(void **state) {
    rh_timer *timer;
    OK(rh_timer_create(session, 0, 1e300, &timer, &why));
    int64_t steps = -1;
    double secs = -1;
    assert_false(rh_timer_update(timer, 1, &steps, &secs));
    assert_true(steps == 0 && secs == 0);
    advance_secs(2.5);
    assert_false(rh_timer_is_due(timer, 5));
    assert_true(rh_timer_update(timer, 5, &steps, &secs));
    assert_true(steps == 4 && secs == 2.5);
    rh_timer_destroy(timer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_it_takes_exactly_one_good_interval),
        TEST(test_by_steps),
        TEST(test_by_seconds),
        TEST(test_an_update_gives_what_has_elapsed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
