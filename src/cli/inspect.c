/* runhook inspect: each run's tags, with their kinds and steps. */
#include "cli.h"

#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct row {
    const char *kind;
    const char *tag;
    int64_t count, least_step, greatest_step;
    struct row *next; /* in the order first seen */
} row;

typedef struct table {
    void *tree;
    row *first, **last;
    bool has_printed, has_dumped_tensors;
} table;

static const char *kind_of(const rh_record *record) {
    static const char *const kinds[] = {[RH_RECORD_SCALAR] = "scalar",
                                        [RH_RECORD_GRAPH] = "graph",
                                        [RH_RECORD_META_GRAPH] = "meta graph",
                                        [RH_RECORD_HISTOGRAM] = "histogram",
                                        [RH_RECORD_IMAGE] = "image",
                                        [RH_RECORD_AUDIO] = "audio",
                                        [RH_RECORD_TEXT] = "text",
                                        [RH_RECORD_TENSOR] = "tensor"};
    if (is_capture(record))
        return "capture";
    if (record->kind == RH_RECORD_SESSION_LOG)
        return record->session_status == RH_SESSION_CHECKPOINT ? "checkpoint"
               : record->session_status == RH_SESSION_START    ? "start"
                                                               : "stop";
    return record->kind <= RH_RECORD_TENSOR ? kinds[record->kind] : NULL;
}

static int compare(const void *left, const void *right) {
    const row *a = left;
    const row *b = right;
    int by_tag = strcmp(a->tag, b->tag);
    return by_tag || a->kind == b->kind ? by_tag : strcmp(a->kind, b->kind);
}

static void count_record(void *user, const char *run, const rh_record *record) {
    (void)run;
    table *rows = user;
    if (record->kind == RH_RECORD_DUMPED_TENSOR) {
        note_dumped_tensor(record);
        rows->has_dumped_tensors = true;
        return;
    }
    int64_t step = is_capture(record) ? step_of_capture(record) : record->step;
    row wanted = {kind_of(record), record->tag, 0, step, step, NULL};
    if (!wanted.kind)
        return;
    row **found = tfind(&wanted, &rows->tree, compare);
    if (!found) {
        size_t size = strlen(record->tag) + 1;
        row *added = must_have(malloc(sizeof *added + size));
        *added = wanted;
        added->tag = memcpy(added + 1, record->tag, size);
        found = must_have(tsearch(added, &rows->tree, compare));
        *rows->last = added;
        rows->last = &added->next;
    }
    row *entry = *found;
    entry->count++;
    entry->least_step = step < entry->least_step ? step : entry->least_step;
    entry->greatest_step = step > entry->greatest_step ? step : entry->greatest_step;
}

static void print_dump(void *user, const char *run) {
    table *rows = user;
    printf("%sdump %s\n", rows->has_printed ? "\n" : "", run);
    print_dumped_run(run);
    rows->has_printed = true;
    rows->has_dumped_tensors = false;
}

/* The tag comes last, so that the columns line up whatever its width. */
static void print_run(void *user, const char *run) {
    table *rows = user;
    if (rows->has_dumped_tensors) {
        print_dump(user, run);
        if (!rows->first)
            return;
    }
    printf("%srun %s\n", rows->has_printed ? "\n" : "", run);
    if (rows->first)
        printf("  %-10s %9s %11s %11s  %s\n", "kind", "count", "first step", "last step", "tag");
    else
        printf("  nothing yet\n");
    while (rows->first) {
        row *entry = rows->first;
        printf("  %-10s %9" PRId64 " %11" PRId64 " %11" PRId64 "%s%s\n", entry->kind, entry->count,
               entry->least_step, entry->greatest_step, *entry->tag ? "  " : "",
               printable(entry->tag).text);
        rows->first = entry->next;
        tdelete(entry, &rows->tree, compare);
        free(entry);
    }
    rows->last = &rows->first;
    rows->has_printed = true;
}

int inspect_command(const arguments *given) {
    table rows = {.last = &rows.first};
    bool is_whole = visit_input(given, &(visitor){&rows, count_record, print_run, print_dump});
    print_first_bad_tensor();
    return is_whole ? EXIT_SUCCESS : EXIT_FAILURE;
}
