#include "load.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void expect(int holds, const char *path, const char *problem) {
    if (holds)
        return;
    fprintf(stderr, "error: %s: %s\n", path, problem);
    exit(EXIT_FAILURE);
}

static TF_Buffer *read_whole(const char *path) {
    FILE *file = fopen(path, "rb");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : 0;
    char *bytes = size > 0 ? malloc((size_t)size) : NULL;
    expect(bytes && fseek(file, 0, SEEK_SET) == 0 && fread(bytes, (size_t)size, 1, file) == 1, path,
           "cannot read it");
    TF_Buffer *buffer = TF_NewBufferFromString(bytes, (size_t)size);
    free(bytes);
    fclose(file);
    return buffer;
}

tf_model tf_model_load(const char *path, const char *config) {
    tf_model model = {.graph = TF_NewGraph()};
    TF_Status *status = TF_NewStatus();
    TF_Buffer *graph_def = read_whole(path);
    TF_ImportGraphDefOptions *import = TF_NewImportGraphDefOptions();
    TF_SessionOptions *options = TF_NewSessionOptions();
    TF_GraphImportGraphDef(model.graph, graph_def, import, status);
    if (TF_GetCode(status) == TF_OK)
        TF_SetConfig(options, config, strlen(config), status);
    if (TF_GetCode(status) == TF_OK)
        model.session = TF_NewSession(model.graph, options, status);
    expect(TF_GetCode(status) == TF_OK, path, TF_Message(status));
    TF_DeleteSessionOptions(options);
    TF_DeleteImportGraphDefOptions(import);
    TF_DeleteBuffer(graph_def);
    TF_DeleteStatus(status);
    return model;
}

void tf_model_free(tf_model *model) {
    TF_Status *status = TF_NewStatus();
    if (model->session) {
        TF_CloseSession(model->session, status);
        TF_DeleteSession(model->session, status);
    }
    TF_DeleteGraph(model->graph);
    TF_DeleteStatus(status);
    *model = (tf_model){0};
}
