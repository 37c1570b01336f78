/* Plain libtensorflow: a graph from a file, and a session over it. Failures end the program. */
#ifndef EXAMPLES_TENSORFLOW_LOAD_H
#define EXAMPLES_TENSORFLOW_LOAD_H

#include <tensorflow/c/c_api.h>

typedef struct tf_model {
    TF_Graph *graph;
    TF_Session *session;
} tf_model;

/* `config` is a serialized ConfigProto with no NUL in it, or "". */
tf_model tf_model_load(const char *path, const char *config);

void tf_model_free(tf_model *model);

#endif
