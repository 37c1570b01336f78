/* A backend over libtensorflow's C API. Link runhook::tensorflow. */
#ifndef RUNHOOK_TENSORFLOW_H
#define RUNHOOK_TENSORFLOW_H

#include <runhook/session.h>

RH_BEGIN_DECLS

struct TF_Graph;
struct TF_Session;

/* Makes rh_session_run drive `tf_session`. It and its graph stay yours, and must outlive `session`.
 *
 * - A tensor is "op" or "op:slot". Fetching a variable gives its value after the run, or at some
 *   time during it if the run has TensorFlow 1 loops or branches.
 * - A feed must have the dtype, and fit the shape, that the graph declares. A dense one that is
 *   aligned to 64 bytes is not copied, unless the graph might keep it beyond the run.
 * - Results of more than 64 bytes point into TensorFlow's own memory, unless the run uses
 *   TensorFlow 1's reference variables.
 * - The step is the variable that has the session's global_step_name. It must be initialized before
 *   the first step, as by rh_session_run_unhooked. If the graph has no variable "global_step" and
 *   no other name was given, runs are counted instead. After changing the step with TF_SessionRun
 *   yourself, call rh_session_refresh_global_step.
 * - Saving covers every variable, in the files and under the names of TensorFlow's Saver.
 * - Watched tensors are fetched along, and offered after the run. A variable has its value from
 *   before the run. Those inside loops, branches and functions cannot be watched.
 *
 * To read and save variables, a few nodes are added to the graph under the scope "runhook". */
RH_API rh_status rh_tensorflow_attach(rh_session *session, struct TF_Session *tf_session,
                                      struct TF_Graph *graph, rh_error *error);

RH_END_DECLS

#endif
