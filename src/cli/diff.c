/* runhook diff: which rows changed by more than their noise. docs/command.md gives the method. */
#include "cli.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { EXIT_SLOWER = 1, EXIT_TROUBLE = 2, FEWEST_FOR_QUARTILES = 5 };

/* A row's time in the usual step, and the logarithm of the factor by which chance may have it off.
 */
typedef struct estimate {
    double us, noise;
    bool has_run;
} estimate;

typedef enum verdict { SAME, SLOWER, FASTER, NEW, GONE } verdict;
static const char *const VERDICTS[] = {"same", "slower", "faster", "new", "gone"};

typedef struct change {
    const char *name;
    estimate sides[2];
    verdict verdict;
} change;

/* The samples are in order, and there is at least one. */
static double quantile(const double *samples, size_t count, double fraction) {
    double position = fraction * (double)(count - 1);
    size_t below = (size_t)position;
    double above = samples[below + (below + 1 < count)];
    return samples[below] + (position - (double)below) * (above - samples[below]);
}

/* Times scatter by factors, so a run that is both slower and wilder cannot hide in its own noise.
 */
static estimate estimate_from(const double *us, size_t count, int64_t steps) {
    if (count == 0)
        return (estimate){0};
    double edge = count >= FEWEST_FOR_QUARTILES ? 0.25 : 0;
    double width = log((quantile(us, count, 1 - edge) + 1) / (quantile(us, count, edge) + 1));
    /* Three standard errors of a median are 2.8 times the quartiles' distance over the root of n.
     */
    double scatter = edge > 0 ? 2.8 * width : fmax(0.2, 1.5 * width);
    return (estimate){quantile(us, count, 0.5) * (double)count / (double)steps,
                      scatter / sqrt((double)count), true};
}

static estimate estimate_of(const rh_view *view, const rh_row *row) {
    return estimate_from(row->step_us, row->step_count, rh_view_steps(view)->step_count);
}

static double growth_us(const change *row) {
    return row->sides[1].us - row->sides[0].us;
}

static double noise_us(const change *row) {
    return fmin(row->sides[0].us, row->sides[1].us) *
           expm1(hypot(row->sides[0].noise, row->sides[1].noise));
}

static verdict judge(const change *row, double threshold, double least_us) {
    double growth = growth_us(row);
    if (fabs(growth) <= fmax(least_us, fmax(noise_us(row), threshold * row->sides[0].us)))
        return SAME;
    if (!row->sides[0].has_run || !row->sides[1].has_run)
        return row->sides[1].has_run ? NEW : GONE;
    return growth > 0 ? SLOWER : FASTER;
}

/* ---- Pairing the rows ---- */

static int by_name(const void *left, const void *right) {
    return strcmp(((const change *)left)->name, ((const change *)right)->name);
}

static int by_growth(const void *left, const void *right) {
    double a = growth_us(left);
    double b = growth_us(right);
    return a != b ? (a < b) - (a > b) : by_name(left, right);
}

/* The total of the ops and the whole step come last, and are not counted. */
static change *pair_rows(rh_view *const views[2], size_t *count) {
    size_t listed = 0;
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; rh_view_row(views[side], i); i++)
            listed++;
    }
    change *rows = must_have(calloc(listed + 2, sizeof *rows));
    change total = {.name = "total"};
    change step = {.name = "whole step"};
    for (size_t side = 0, used = 0; side < 2; side++) {
        total.sides[side] = estimate_of(views[side], rh_view_total(views[side]));
        const rh_step_summary *steps = rh_view_steps(views[side]);
        step.sides[side] =
            estimate_from(steps->lengths_us, (size_t)steps->step_count, steps->step_count);
        const rh_row *row;
        for (size_t i = 0; (row = rh_view_row(views[side], i)) != NULL; i++, used++) {
            rows[used].name = row->name;
            rows[used].sides[side] = estimate_of(views[side], row);
        }
    }
    qsort(rows, listed, sizeof *rows, by_name);
    *count = 0;
    for (size_t i = 0; i < listed; i++) {
        change next = rows[i];
        if (*count == 0 || by_name(&rows[*count - 1], &next) != 0)
            rows[(*count)++] = next;
        for (int side = 0; side < 2; side++) {
            if (next.sides[side].us >= rows[*count - 1].sides[side].us && next.sides[side].has_run)
                rows[*count - 1].sides[side] = next.sides[side];
        }
    }
    qsort(rows, *count, sizeof *rows, by_growth);
    rows[*count] = total;
    rows[*count + 1] = step;
    return rows;
}

/* ---- Output ---- */

static void put_change(const char *before, const change *row) {
    fputs(before, stdout);
    put_json_string("{\"name\": ", row->name);
    printf(", \"a_us\": %.3f, \"b_us\": %.3f, \"noise_us\": %.3f, \"verdict\": \"%s\"}",
           row->sides[0].us, row->sides[1].us, noise_us(row), VERDICTS[row->verdict]);
}

static void put_json(const change *rows, size_t count) {
    put_change("{\"total\": ", &rows[count]);
    put_change(",\n\"step\": ", &rows[count + 1]);
    for (size_t i = 0; i < count; i++)
        put_change(i == 0 ? ",\n\"rows\": [\n" : ",\n", &rows[i]);
    puts("\n]}");
}

static void put_table(const change *rows, size_t count) {
    static const char *const colours[] = {"\033[0m", "\033[31m", "\033[32m", "\033[33m",
                                          "\033[33m"};
    bool has_colour = output_for_stdout().color;
    size_t unchanged = 0;
    printf("%-6s %12s %12s %8s %10s  name\n", "", "A, us/step", "B, us/step", "change",
           "noise, us");
    for (const change *row = rows; row < rows + count + 2; row++) {
        if (row < rows + count && row->verdict == SAME) {
            unchanged++;
            continue;
        }
        char percent[32] = "";
        if (row->sides[0].us > 0 && row->sides[1].has_run)
            snprintf(percent, sizeof percent, "%+.0f%%", 100 * growth_us(row) / row->sides[0].us);
        printf("%s%-6s%s %12.1f %12.1f %8s %10.1f  %s\n", has_colour ? colours[row->verdict] : "",
               VERDICTS[row->verdict], has_colour ? colours[SAME] : "", row->sides[0].us,
               row->sides[1].us, percent, noise_us(row), printable(row->name).text);
    }
    printf("\nWithin the noise or the threshold: %zu of %zu rows.\n", unchanged, count);
}

/* ---- The command ---- */

/* Steps 0 and 1 are left out if there are later ones, as for advice. */
static rh_view *view_of(arguments given, const char *input, rh_view_options options, bool *failed) {
    given.input = input;
    gathering gathered = {.given = &given};
    rh_view *view = NULL;
    if (gather_all(&gathered)) {
        rh_view_options steady = options;
        steady.first_step = 2;
        rh_error error;
        if ((given.step >= 0 || given.from_step >= 0 ||
             rh_analyzer_view(gathered.analyzer, &steady, &view, &error) != RH_OK) &&
            rh_analyzer_view(gathered.analyzer, &options, &view, &error) != RH_OK)
            complain("error", "'%s': %s", input, error.message);
    }
    rh_analyzer_destroy(gathered.analyzer);
    *failed |= gathered.failed;
    return view;
}

static bool compare(rh_view *const views[2], const arguments *given, double threshold,
                    bool as_json) {
    size_t count;
    change *rows = pair_rows(views, &count);

    double least_us = 0.01 * rows[count].sides[0].us;
    bool is_slower = false;
    bool is_of_all = !given->type && !given->under && !given->name;
    for (size_t i = 0; i < count + 2; i++) {
        rows[i].verdict = judge(&rows[i], threshold, least_us);
        is_slower |= rows[i].verdict == SLOWER && (i <= count || is_of_all);
    }
    (as_json ? put_json : put_table)(rows, count);
    if (rh_view_steps(views[0])->step_count < FEWEST_FOR_QUARTILES ||
        rh_view_steps(views[1])->step_count < FEWEST_FOR_QUARTILES)
        complain("note", "the noise is a guess; capture %d steps on each side to have it measured",
                 FEWEST_FOR_QUARTILES);
    free(rows);
    return is_slower;
}

int diff_command(const arguments *given) {
    failure_status = EXIT_TROUBLE;
    rh_view_options options;
    int format = choice_of("format", given->format, "table|json");
    if (format < 0 || !read_view_options(given, &options))
        return EXIT_USAGE;
    char *end = NULL;
    double percent = given->threshold ? strtod(given->threshold, &end) : 10;
    if ((end && (end == given->threshold || (*end && strcmp(end, "%") != 0))) || !(percent >= 0)) {
        complain("error", "--threshold takes a percentage, not '%s'", given->threshold);
        return EXIT_USAGE;
    }
    options.min_count = 1;
    bool failed = false;
    rh_view *views[2] = {view_of(*given, given->input, options, &failed), NULL};
    views[1] = view_of(*given, given->second_input, options, &failed);
    bool has_rows = rh_view_row(views[0], 0) && rh_view_row(views[1], 0);
    if (views[0] && views[1] && !has_rows)
        complain("error", "no op is left to compare in '%s'",
                 rh_view_row(views[0], 0) ? given->second_input : given->input);
    bool is_compared = views[0] && views[1] && has_rows;
    bool is_slower = is_compared && compare(views, given, percent / 100, format == 1);
    rh_view_destroy(views[0]);
    rh_view_destroy(views[1]);
    return failed || !is_compared ? EXIT_TROUBLE : is_slower ? EXIT_SLOWER : EXIT_SUCCESS;
}
