#include <runhook/ggml.h>
#include <runhook/grpc.h>
#include <runhook/tensorflow.h>

int main(void) {
    rh_ggml_observer *observer = NULL;
    rh_status created = rh_ggml_observer_create(NULL, NULL, NULL, &observer, NULL);
    rh_ggml_observer_destroy(observer);
    return created != RH_OK ||
           rh_add_tensorboard_debug_hook(NULL, NULL, NULL) != RH_INVALID_ARGUMENT ||
           rh_tensorflow_attach(NULL, NULL, NULL, NULL) != RH_INVALID_ARGUMENT;
}
