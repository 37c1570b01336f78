/* RunMetadata and GraphDef as protobuf text, in any encoding. */
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    put_file("text", data, size);
    use_file("text");
    use_graph((rh_bytes){data, size});
    return 0;
}
