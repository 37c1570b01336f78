/* Serialized RunMetadata. */
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    use_run_metadata((rh_bytes){data, size});
    return 0;
}
