/* The model's file is its weights, layer after layer. CheckpointSaver sees to the rest: where the
 * file goes, syncing it, and which one is the latest. */
#include "model.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>

static rh_status transfer(model *net, const char *path, bool saves, rh_error *error) {
    errno = 0;
    FILE *file = fopen(path, saves ? "wb" : "rb");
    bool ok = file != NULL;
    for (size_t i = 0; ok && i < LAYERS; i++) {
        float *weights = net->layers[i].weights;
        size_t size = parameter_count(&net->layers[i]) * sizeof *weights;
        ok = (saves ? fwrite(weights, size, 1, file) : fread(weights, size, 1, file)) == 1;
    }
    if (file && fclose(file) != 0)
        ok = false;
    return ok ? RH_OK
              : rh_error_set(error, RH_DATA_LOSS,
                             errno ? strerror(errno) : "the file is too short");
}

rh_status model_save(void *user, const char *path, int64_t step, rh_error *error) {
    (void)step;
    return transfer(user, path, true, error);
}

rh_status model_restore(void *user, const char *path, int64_t step, rh_error *error) {
    (void)step;
    return transfer(user, path, false, error);
}
