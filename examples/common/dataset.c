#include "dataset.h"

#include "demo.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

static uint32_t big_endian(const uint8_t *bytes) {
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

/* An IDX file is a type, one length for each dimension, and then the bytes. */
static bool read_idx(const char *folder, const char *part, size_t count, bool images,
                     uint8_t *out) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s-%s-ubyte.gz", folder, part,
             images ? "images-idx3" : "labels-idx1");
    gzFile file = gzopen(path, "rb");
    uint8_t header[16];
    unsigned header_size = images ? 16 : 8;
    unsigned size = (unsigned)count * (images ? PIXELS : 1);
    bool ok = file && gzread(file, header, header_size) == (int)header_size &&
              big_endian(header) == (images ? 0x803 : 0x801) && big_endian(header + 4) == count &&
              gzread(file, out, size) == (int)size;
    for (size_t i = 0; ok && !images && i < count; i++)
        ok = out[i] < CLASSES;
    if (!ok)
        printf("%s is %s.\n", path, file ? "damaged" : "missing");
    if (file)
        gzclose(file);
    return ok;
}

static bool read_part(const char *folder, const char *part, dataset *data) {
    return read_idx(folder, part, data->count, true, data->images) &&
           read_idx(folder, part, data->count, false, data->labels);
}

/* Each class is a faint pattern of its own, under a lot of noise. */
static void generate(dataset *data, uint64_t seed) {
    for (size_t i = 0; i < data->count; i++) {
        data->labels[i] = (uint8_t)(random_uniform(&seed) * CLASSES);
        uint64_t pattern = data->labels[i];
        for (size_t pixel = 0; pixel < PIXELS; pixel++)
            data->images[i * PIXELS + pixel] =
                (uint8_t)(30 * random_uniform(&pattern) + 120 * random_uniform(&seed));
    }
}

void dataset_load(dataset *train, dataset *test) {
    setvbuf(stdout, NULL, _IOLBF,
            0); /* so that in a pipe, too, lines keep their order with the log's */
    *train = (dataset){60000, allocate(60000, PIXELS), allocate(60000, 1)};
    *test = (dataset){10000, allocate(10000, PIXELS), allocate(10000, 1)};
    const char *folder = getenv("FASHION_MNIST_DIR");
    folder = folder ? folder : "/usr/share/datasets/fashion-mnist";
    if (read_part(folder, "train", train) && read_part(folder, "t10k", test)) {
        printf("Training on Fashion-MNIST from %s.\n", folder);
        return;
    }
    printf("Training on generated data. Debian's dataset-fashion-mnist has the real pictures.\n");
    generate(train, 100);
    generate(test, 200);
}

void dataset_free(dataset *data) {
    free(data->images);
    free(data->labels);
}

static void copy_example(const dataset *data, size_t index, batch *out, size_t row) {
    for (size_t pixel = 0; pixel < PIXELS; pixel++)
        out->images[row][pixel] = (float)data->images[index * PIXELS + pixel] / 255;
    out->labels[row] = data->labels[index];
}

void dataset_sample(const dataset *data, int64_t step, batch *out) {
    uint64_t seed = (uint64_t)step << 20;
    for (size_t row = 0; row < BATCH; row++)
        copy_example(data, (size_t)(random_uniform(&seed) * (double)data->count), out, row);
}

void dataset_slice(const dataset *data, size_t first, batch *out) {
    for (size_t row = 0; row < BATCH; row++)
        copy_example(data, first + row, out, row);
}

size_t count_correct(const batch *examples, const float *scores) {
    size_t correct = 0;
    for (size_t row = 0; row < BATCH; row++, scores += CLASSES) {
        int32_t best = 0;
        for (int32_t label = 1; label < CLASSES; label++)
            best = scores[label] > scores[best] ? label : best;
        correct += best == examples->labels[row];
    }
    return correct;
}
