/* A unit test of the hook, with no model and no files: the test publishes the losses, and the fake
 * writer keeps what the hook wrote. */
#include "early_stopping.h"

#include <stdio.h>
#include <stdlib.h>

static void expect(int holds, const char *condition) {
    if (holds)
        return;
    fprintf(stderr, "failed: %s\n", condition);
    exit(EXIT_FAILURE);
}
#define EXPECT(condition) expect(condition, #condition)

int main(void) {
    rh_session *session;
    rh_writer *fake;
    EXPECT(rh_session_create(NULL, &session, NULL) == RH_OK);
    EXPECT(rh_fake_writer_create(&fake, NULL) == RH_OK);
    EXPECT(add_early_stopping_hook(session, 10, 2, fake, NULL) == RH_OK);

    const double losses[] = {3, 4, 2, 2.5, 2};
    size_t looks = 0;
    while (!rh_should_stop(session)) {
        EXPECT(looks < sizeof losses / sizeof *losses);
        EXPECT(rh_step_begin(session, NULL) == RH_OK);
        if (rh_step_wants(session, "validation_loss"))
            EXPECT(rh_step_publish_scalar(session, "validation_loss", losses[looks++], NULL) ==
                   RH_OK);
        EXPECT(rh_step_end(session, NULL) == RH_OK);
    }

    EXPECT(rh_session_global_step(session) == 41);
    EXPECT(rh_fake_writer_count(fake, RH_RECORD_SCALAR, "best_loss") == 5);
    EXPECT(rh_fake_writer_find(fake, RH_RECORD_SCALAR, "best_loss", 11)->value == 3);
    EXPECT(rh_fake_writer_find(fake, RH_RECORD_SCALAR, "best_loss", 31)->value == 2);
    EXPECT(rh_session_close(session, NULL) == RH_OK);
    EXPECT(rh_writer_close(fake, NULL) == RH_OK);
    return 0;
}
