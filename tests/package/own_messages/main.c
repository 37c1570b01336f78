/* Prints the ops of each capture in an event file, decoded with the program's own messages. */
#include "own_messages.pb-c.h"

#include <runhook/runhook.h>
#include <stdio.h>

int main(int argc, char **argv) {
    rh_reader *reader;
    const rh_record *record;
    if (argc != 2 || rh_reader_open(argv[1], &reader, NULL) != RH_OK)
        return 1;
    while (rh_reader_next(reader, &record, NULL) == RH_OK && record) {
        if (record->kind != RH_RECORD_RUN_METADATA)
            continue;
        Tensorflow__RunMetadata *run =
            tensorflow__run_metadata__unpack(NULL, record->payload.size, record->payload.data);
        const Tensorflow__DeviceStepStats *device = run->step_stats->dev_stats[0];
        for (size_t i = 0; i < device->n_node_stats; i++)
            puts(device->node_stats[i]->node_name);
        tensorflow__run_metadata__free_unpacked(run, NULL);
    }
    rh_reader_close(reader);
    return 0;
}
