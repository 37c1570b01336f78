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

typedef struct sighting {
    int64_t step, order, identity;
} sighting;

typedef struct merging {
    const arguments *given;
    sighting *seen; /* in the current run */
    size_t seen_count;
    numbers steps;    /* of each run in turn, with none twice in a run */
    numbers replaced; /* the captures of steps that a restart or a later job has again */
    int64_t first_step, last_step;

    numbers ranks; /* one for each run that is merged */
    bool run_has_rank;
    int64_t world_size, base_ns;
    rh_merger *merger;
    bool is_damaged;
} merging;

static void append(numbers *list, int64_t number) {
    list->items = with_room_for_one_more(list->items, list->count, sizeof number);
    list->items[list->count++] = number;
}

static int by_value(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static void sort(numbers *list) {
    if (list->count > 0)
        qsort(list->items, list->count, sizeof *list->items, by_value);
}

/* ---- The steps ---- */

/* Files may grow between two readings, so a position would not do. */
static int64_t identity_of(const char *run, const rh_record *record) {
    uint64_t identity;
    memcpy(&identity, &record->wall_time, sizeof identity);
    for (const char *text = run; *text; text++)
        identity = identity * 31 + (unsigned char)*text;
    for (const char *text = record->tag; *text; text++)
        identity = identity * 31 + (unsigned char)*text;
    return (int64_t)identity;
}

/* A tag with "_run" is one more run of a step within a window, and replaces nothing. */
static void note_step(void *user, const char *run, const rh_record *record) {
    merging *self = user;
    if (!is_capture(record) || strstr(record->tag, "_run"))
        return;
    self->seen = with_room_for_one_more(self->seen, self->seen_count, sizeof *self->seen);
    self->seen[self->seen_count] =
        (sighting){step_of_capture(record), (int64_t)self->seen_count, identity_of(run, record)};
    self->seen_count++;
}

static int by_step(const void *left, const void *right) {
    const sighting *a = left;
    const sighting *b = right;
    return a->step != b->step ? by_value(&a->step, &b->step) : by_value(&a->order, &b->order);
}

static void drop_repeated_steps(void *user, const char *run) {
    (void)run;
    merging *self = user;
    if (self->seen_count > 0)
        qsort(self->seen, self->seen_count, sizeof *self->seen, by_step);
    for (size_t i = 0; i < self->seen_count; i++) {
        if (i + 1 < self->seen_count && self->seen[i + 1].step == self->seen[i].step)
            append(&self->replaced, self->seen[i].identity);
        else
            append(&self->steps, self->seen[i].step);
    }
    self->seen_count = 0;
}

/* The latest step that most ranks have, with those that lead up to it, as in a window. */
static void choose_steps(merging *self) {
    const arguments *given = self->given;
    self->first_step = first_step_of(given);
    self->last_step = given->step >= 0 ? given->step : INT64_MAX;
    if (given->step >= 0 || given->from_step >= 0)
        return;
    const int64_t *steps = self->steps.items;
    sort(&self->steps);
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
    if (self->replaced.count > 0 &&
        bsearch(&(int64_t){identity_of(run, record)}, self->replaced.items, self->replaced.count,
                sizeof(int64_t), by_value))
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
    const rh_profile_info *info = rh_profile_get_info(profile);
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
    if (profile && rh_profile_get_info(profile)->start_ns >= self->base_ns)
        rh_merger_add(self->merger, profile, NULL);
    rh_profile_destroy(profile);
}

/* ---- The ranks ---- */

/* False if they cannot be of one job. */
static bool check_ranks(merging *self) {
    enum { MOST_GAPS = 20 };
    sort(&self->ranks);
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
    sort(&self->replaced);
    if (self->replaced.count > 0)
        complain("note",
                 "some steps were captured again, as by a restart; the latest captures are used");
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
    free(self.seen);
    free(self.replaced.items);
    free(self.steps.items);
    free(self.ranks.items);
    return is_whole && is_written && !self.is_damaged ? EXIT_SUCCESS : EXIT_FAILURE;
}
