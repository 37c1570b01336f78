/* A hook of your own. Every few steps it looks at "validation_loss" and writes the best so far, and
 * it stops training once `patience` looks in a row have brought nothing better. */
#ifndef EXAMPLES_EARLY_STOPPING_H
#define EXAMPLES_EARLY_STOPPING_H

#include <runhook/runhook.h>

rh_status add_early_stopping_hook(rh_session *session, int64_t every_steps, int patience,
                                  rh_writer *writer, rh_error *error);

#endif
