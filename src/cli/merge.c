/* runhook merge: the ranks' captures as one timeline. Only one capture is in memory at a time, so
 * the input is read three times: for the steps, for the earliest time, and to write. */
#include "cli.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct numbers {
    int64_t *items;
    size_t count;
} numbers;

typedef struct merging {
    const arguments *given;
    numbers steps;    /* of each run in turn, with none twice in a run */
    size_t run_start; /* where the current run's begin */
    int64_t first_step, last_step;

    numbers ranks; /* one for each run that is merged */
    bool run_has_rank;
    int64_t world_size, base_ns;
    rh_merger *merger;
    bool is_damaged;
} merging;

static void append(numbers *list, int64_t number) {
    if ((list->count & (list->count + 1)) == 0)
        list->items = must_have(realloc(list->items, 2 * (list->count + 1) * sizeof number));
    list->items[list->count++] = number;
}

static int by_value(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static void sort_from(numbers *list, size_t first) {
    if (list->count > first)
        qsort(list->items + first, list->count - first, sizeof *list->items, by_value);
}

/* ---- The steps ---- */

static void note_step(void *user, const char *run, const rh_record *record) {
    (void)run;
    merging *self = user;
    if (is_capture(record))
        append(&self->steps, step_of_capture(record));
}

static void drop_repeated_steps(void *user, const char *run) {
    (void)run;
    merging *self = user;
    numbers *steps = &self->steps;
    sort_from(steps, self->run_start);
    size_t kept = self->run_start;
    for (size_t i = kept; i < steps->count; i++) {
        if (i == self->run_start || steps->items[i] != steps->items[kept - 1])
            steps->items[kept++] = steps->items[i];
    }
    self->run_start = steps->count = kept;
}

/* The latest step that most ranks have, with those that lead up to it, as in a window. */
static void choose_steps(merging *self) {
    const arguments *given = self->given;
    self->first_step = first_step_of(given);
    self->last_step = given->step >= 0 ? given->step : INT64_MAX;
    if (given->step >= 0 || given->from_step >= 0)
        return;
    const int64_t *steps = self->steps.items;
    sort_from(&self->steps, 0);
    for (size_t first = 0, end = 0, most = 0; first < self->steps.count; first = end) {
        while (end < self->steps.count && steps[end] == steps[first])
            end++;
        if (end - first < most)
            continue;
        if (end - first > most || steps[first] - 1 != self->last_step)
            self->first_step = steps[first];
        self->last_step = steps[first];
        most = end - first;
    }
}

/* ---- The profiles ---- */

/* NULL if the record is not wanted, or is damaged. */
static rh_profile *profile_of(merging *self, const char *run, const rh_record *record) {
    if (!is_capture(record) || step_of_capture(record) < self->first_step ||
        step_of_capture(record) > self->last_step)
        return NULL;
    rh_profile *profile;
    rh_error error;
    if (rh_profile_parse(record->payload.data, record->payload.size, &profile, &error) ==
        RH_RESOURCE_EXHAUSTED)
        must_have(NULL);
    if (!profile && !self->merger) {
        is_quiet = false;
        complain("error", "run '%s', %s: %s", run, record->tag, error.message);
        is_quiet = self->is_damaged = true;
    }
    return profile;
}

static void survey(void *user, const char *run, const rh_record *record) {
    merging *self = user;
    rh_profile *profile = profile_of(self, run, record);
    const rh_profile_info *info = rh_profile_describe(profile);
    if (info && info->end_ns > 0) {
        if (!self->run_has_rank)
            append(&self->ranks, info->rank);
        self->run_has_rank = true;
        self->world_size =
            info->world_size > self->world_size ? info->world_size : self->world_size;
        self->base_ns = info->start_ns < self->base_ns ? info->start_ns : self->base_ns;
    }
    rh_profile_destroy(profile);
}

static void leave_run(void *user, const char *run) {
    (void)run;
    ((merging *)user)->run_has_rank = false;
}

static void write_profile(void *user, const char *run, const rh_record *record) {
    merging *self = user;
    rh_profile *profile = profile_of(self, run, record);
    /* One that is earlier has been written since the survey. */
    if (profile && rh_profile_describe(profile)->start_ns >= self->base_ns)
        rh_merger_add(self->merger, profile, NULL);
    rh_profile_destroy(profile);
}

/* ---- The ranks ---- */

/* False if they cannot be of one job. */
static bool check_ranks(merging *self) {
    enum { MOST_GAPS = 20 };
    sort_from(&self->ranks, 0);
    int64_t expected = 0;
    for (size_t i = 0, gaps = 0; i <= self->ranks.count; i++) {
        int64_t rank = i < self->ranks.count ? self->ranks.items[i] : self->world_size;
        if (rank < expected) {
            complain("error",
                     "several runs in '%s' are rank %" PRId64 "; give the folder of one job",
                     self->given->input, rank);
            return false;
        }
        if (rank == expected + 1 && gaps++ < MOST_GAPS)
            complain("note", "rank %" PRId64 " is missing, or has no capture of these steps",
                     expected);
        else if (rank > expected + 1 && gaps++ < MOST_GAPS)
            complain("note",
                     "ranks %" PRId64 " to %" PRId64
                     " are missing, or have no capture of these steps",
                     expected, rank - 1);
        expected = rank + (i < self->ranks.count);
    }
    return true;
}

static void read_again(merging *self, visitor visit) {
    is_quiet = true;
    visit_input(self->given, &visit);
    is_quiet = false;
}

static bool merge(merging *self) {
    const arguments *given = self->given;
    choose_steps(self);
    read_again(self, (visitor){self, survey, leave_run, NULL});
    if (self->ranks.count == 0) {
        complain("error", "'%s' has no %scapture; 'runhook inspect' lists what it has",
                 given->input, self->steps.count > 0 ? "such " : "");
        return false;
    }
    rh_timeline_options options = timeline_options_of(given);
    rh_error error;
    if (!check_ranks(self) ||
        !succeeded(rh_merger_create(given->output, self->base_ns, &options, &self->merger, &error),
                   &error))
        return false;
    read_again(self, (visitor){self, write_profile, NULL, NULL});
    if (!succeeded(rh_merger_close(self->merger, &error), &error))
        return false;
    printf(self->first_step == self->last_step ? "Wrote step %" PRId64 : "Wrote steps %" PRId64,
           self->first_step);
    if (self->first_step != self->last_step)
        printf(self->last_step == INT64_MAX ? " and later" : " to %" PRId64, self->last_step);
    printf(" of %zu of %" PRId64 " ranks to %s. Open it at https://ui.perfetto.dev\n",
           self->ranks.count, self->world_size, printable(given->output).text);
    return true;
}

int merge_command(const arguments *given) {
    if (!given->output) {
        complain("error", "merge needs -o FILE");
        return EXIT_USAGE;
    }
    merging self = {.given = given, .base_ns = INT64_MAX};
    bool is_whole = visit_input(given, &(visitor){&self, note_step, drop_repeated_steps, NULL});
    bool is_written = (is_whole || self.steps.count > 0) && merge(&self);
    free(self.steps.items);
    free(self.ranks.items);
    return is_whole && is_written && !self.is_damaged ? EXIT_SUCCESS : EXIT_FAILURE;
}
