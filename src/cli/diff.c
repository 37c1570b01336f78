/* runhook diff: which rows changed by more than their noise. docs/analysis.md gives the method. */
#include "cli.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { EXIT_SLOWER = 1, EXIT_TROUBLE = 2, FEWEST_FOR_QUARTILES = 5 };

/* A row's time in the usual step, and how far that may be off by chance. */
typedef struct estimate {
    double us, noise_us;
    bool has_run;
} estimate;

typedef enum verdict { SAME, SLOWER, FASTER, NEW, GONE } verdict;
static const char *const VERDICTS[] = {"same", "slower", "faster", "new", "gone"};

typedef struct change {
    const char *name;
    estimate sides[2];
    verdict verdict;
} change;

static double quantile(const rh_row *row, double fraction) {
    double position = fraction * (double)(row->steps - 1);
    size_t below = (size_t)position;
    double above = row->step_us[below + (below + 1 < row->steps)];
    return row->step_us[below] + (position - (double)below) * (above - row->step_us[below]);
}

static estimate estimate_of(const rh_view *view, const rh_row *row) {
    if (row->steps == 0)
        return (estimate){0};
    /* Three standard errors of a median are 2.8 times the quartiles' distance over the root of n.
     */
    double scatter = row->steps >= FEWEST_FOR_QUARTILES
                         ? 2.8 * (quantile(row, 0.75) - quantile(row, 0.25))
                         : fmax(0.2 * row->median_us, 1.5 * (quantile(row, 1) - quantile(row, 0)));
    double presence = (double)row->steps / (double)rh_view_steps(view)->steps;
    return (estimate){row->median_us * presence, scatter / sqrt((double)row->steps) * presence,
                      true};
}

static double growth_us(const change *row) {
    return row->sides[1].us - row->sides[0].us;
}

static double noise_us(const change *row) {
    return hypot(row->sides[0].noise_us, row->sides[1].noise_us);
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

/* The total comes last, and is not counted. */
static change *pair_rows(rh_view *const views[2], size_t *count) {
    size_t listed = 0;
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; rh_view_row(views[side], i); i++)
            listed++;
    }
    change *rows = must_have(calloc(listed + 1, sizeof *rows));
    change total = {.name = "total"};
    for (size_t side = 0, used = 0; side < 2; side++) {
        total.sides[side] = estimate_of(views[side], rh_view_total(views[side]));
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
    return rows;
}

/* ---- Output ---- */

static void put_json(const change *rows, size_t count) {
    for (size_t i = 0; i <= count; i++) {
        fputs(i == 0 ? "{\"rows\": [" : i < count ? "," : "", stdout);
        put_json_string(i < count ? "\n{\"name\": " : "\n],\n\"total\": {\"name\": ", rows[i].name);
        printf(", \"a_us\": %.3f, \"b_us\": %.3f, \"noise_us\": %.3f, \"verdict\": \"%s\"}",
               rows[i].sides[0].us, rows[i].sides[1].us, noise_us(&rows[i]),
               VERDICTS[rows[i].verdict]);
    }
    puts("}");
}

static void put_table(const change *rows, size_t count) {
    static const char *const colours[] = {"\033[0m", "\033[31m", "\033[32m", "\033[33m",
                                          "\033[33m"};
    bool has_colour = output_for_stdout().colour;
    size_t unchanged = 0;
    printf("%-6s %12s %12s %8s %10s  name\n", "", "A, us/step", "B, us/step", "change",
           "noise, us");
    for (const change *row = rows; row <= rows + count; row++) {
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

static bool compare(rh_view *const views[2], const arguments *given, bool as_json) {
    size_t count;
    change *rows = pair_rows(views, &count);
    double threshold = given->threshold >= 0 ? (double)given->threshold / 100 : 0.1;
    double least_us = 0.01 * rows[count].sides[0].us;
    bool is_slower = false;
    for (size_t i = 0; i <= count; i++) {
        rows[i].verdict = judge(&rows[i], threshold, least_us);
        is_slower |= rows[i].verdict == SLOWER;
    }
    (as_json ? put_json : put_table)(rows, count);
    if (rh_view_steps(views[0])->steps < FEWEST_FOR_QUARTILES ||
        rh_view_steps(views[1])->steps < FEWEST_FOR_QUARTILES)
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
    options.min_count = 1;
    bool failed = false;
    rh_view *views[2] = {view_of(*given, given->input, options, &failed), NULL};
    views[1] = view_of(*given, given->second_input, options, &failed);
    bool has_rows = rh_view_row(views[0], 0) || rh_view_row(views[1], 0);
    if (views[0] && views[1] && !has_rows)
        complain("error", "no op is left to compare");
    bool is_compared = views[0] && views[1] && has_rows;
    bool is_slower = is_compared && compare(views, given, format == 1);
    rh_view_destroy(views[0]);
    rh_view_destroy(views[1]);
    return failed || !is_compared ? EXIT_TROUBLE : is_slower ? EXIT_SLOWER : EXIT_SUCCESS;
}
