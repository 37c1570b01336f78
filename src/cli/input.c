/* From the INPUT argument to records: one file, or every file of ours in a tree of folders. */
#include "cli.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct walk {
    const arguments *given;
    const visitor *visit;
    rh_reader *reader; /* of the current run */
    int64_t files, records;
    bool failed;
    bool is_in_dump; /* whose folders are all one run */
} walk;

/* A folder and those around it, so that a link back up is not followed for ever. */
typedef struct place {
    const struct place *outer;
    dev_t device;
    ino_t inode;
} place;

bool is_capture(const rh_record *record) {
    return record->kind == RH_RECORD_RUN_METADATA ||
           (record->kind == RH_RECORD_TENSOR && record->payload.size > 0);
}

int64_t step_of_capture(const rh_record *record) {
    static const char DIGITS[] = "0123456789";
    const char *word = strstr(record->tag, "step");
    const char *number = word ? word + 4 + strspn(word + 4, "_-") : "";
    for (const char *at = record->tag; strspn(number, DIGITS) == 0 && *at;) {
        const char *digits = at + strcspn(at, DIGITS);
        at = digits + strspn(digits, DIGITS);
        number = strpbrk(at, DIGITS) ? "" : digits;
    }
    return record->step == 0 ? strtoll(number, NULL, 10) : record->step;
}

printable_text job_of_run(const char *run) {
    const char *name = strrchr(run, '/') ? strrchr(run, '/') + 1 : run;
    size_t digits = strncmp(name, "rank-", 5) == 0 ? strspn(name + 5, "0123456789") : 0;
    printable_text job = printable(run);
    if (digits > 0 && name[5 + digits] == '\0')
        snprintf(job.text, sizeof job.text, "%.*s", name > run ? (int)(name - run) - 1 : 1,
                 name > run ? run : ".");
    return job;
}

static void read_file(walk *state, const char *path, const char *run, bool is_named) {
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    printable_text shown_name = printable(name);
    rh_error error;
    rh_status status = state->reader ? rh_reader_switch(state->reader, path, &error)
                                     : rh_reader_open(path, &state->reader, &error);
    /* A folder may hold anything, even files that are not ours to read. */
    bool is_expected =
        is_named || strstr(name, "tfevents") || (state->is_in_dump && strstr(name, "_Debug"));
    if (status != RH_OK &&
        (is_named || (state->is_in_dump && is_expected) || status != RH_INVALID_ARGUMENT)) {
        complain(is_expected ? "error" : "note", "%s", error.message);
        state->failed |= is_expected;
    }
    for (bool is_first = true, is_open = status == RH_OK; is_open; is_first = false) {
        const rh_record *record;
        status = rh_reader_next(state->reader, &record, &error);
        is_open = record || status != RH_OK;
        state->files += is_first && (is_open || is_expected);
        if (status != RH_OK) {
            complain(status == RH_OUT_OF_RANGE ? "note" : "error", "%s", error.message);
            state->failed |= status != RH_OUT_OF_RANGE;
        } else if (record) {
            rh_record named = *record;
            if (record->kind == RH_RECORD_RUN_METADATA && !*record->tag)
                named.tag = shown_name.text;
            state->visit->record(state->visit->user, run, &named);
            if (++state->records % 4096 == 0 || record->event.size > 4096)
                show_progress(state->records);
        }
    }
}

static void end_run(walk *state, const char *run, bool has_files) {
    rh_reader_close(state->reader);
    state->reader = NULL;
    clear_progress();
    if (has_files && state->visit->end_of_run)
        state->visit->end_of_run(state->visit->user, run);
}

static char *join(const char *folder, const char *name) {
    size_t length = strlen(folder);
    size_t size = length + strlen(name) + 2;
    char *path = must_have(malloc(size));
    snprintf(path, size, "%s%s%s", folder, length > 0 && folder[length - 1] != '/' ? "/" : "",
             name);
    return path;
}

static int is_real_entry(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static void read_folder(walk *state, const char *path, const char *relative, const place *here);

typedef struct listing {
    const char *path, *relative;
    const place *here;
    struct dirent **entries;
    int count;
} listing;

static void read_entries(walk *state, const listing *folder, const char *run, bool of_folders) {
    for (int i = 0; i < folder->count; i++) {
        char *inner = join(folder->path, folder->entries[i]->d_name);
        char *relative = join(folder->relative, folder->entries[i]->d_name);
        struct stat info;
        bool exists = stat(inner, &info) == 0;
        if (exists && !of_folders && S_ISREG(info.st_mode))
            read_file(state, inner, run, false);
        else if (exists && of_folders && S_ISDIR(info.st_mode))
            read_folder(state, inner, relative, &(place){folder->here, info.st_dev, info.st_ino});
        free(inner);
        free(relative);
    }
}

/* Its files come first, and then its folders. */
static void read_listing(walk *state, const listing *folder, const char *run) {
    bool is_wanted = !state->given->run || strcmp(state->given->run, run) == 0;
    bool is_dump = false;
    for (int i = 0; i < folder->count; i++)
        is_dump |= strncmp(folder->entries[i]->d_name, "_tfdbg_", strlen("_tfdbg_")) == 0;
    if (state->is_in_dump) {
        read_entries(state, folder, run, false);
        read_entries(state, folder, run, true);
    } else if (!is_dump) {
        int64_t files_before = state->files;
        if (is_wanted)
            read_entries(state, folder, run, false);
        end_run(state, run, state->files > files_before);
        read_entries(state, folder, run, true);
    } else if (is_wanted && state->visit->end_of_dump) {
        state->is_in_dump = true;
        read_entries(state, folder, run, true);
        state->is_in_dump = false;
        state->files++;
        end_run(state, run, false);
        state->visit->end_of_dump(state->visit->user, run);
        note_gap_in_dump(folder->path);
    }
}

/* `relative` is "" for the input itself. */
static void read_folder(walk *state, const char *path, const char *relative, const place *here) {
    for (const place *outer = here->outer; outer; outer = outer->outer) {
        if (outer->device == here->device && outer->inode == here->inode)
            return;
    }
    printable_text run = printable(*relative ? relative : ".");
    if (*relative && state->given->run && !state->is_in_dump &&
        strncmp(state->given->run, run.text, strlen(run.text)) != 0)
        return;
    listing folder = {path, relative, here, NULL, 0};
    folder.count = scandir(path, &folder.entries, is_real_entry, alphasort);
    if (folder.count < 0) {
        complain("error", "cannot list '%s': %s", path, strerror(errno));
        state->failed = true;
        return;
    }
    read_listing(state, &folder, run.text);
    for (int i = 0; i < folder.count; i++)
        free(folder.entries[i]);
    free(folder.entries);
}

bool visit_input(const arguments *given, const visitor *visit) {
    walk state = {.given = given, .visit = visit};
    struct stat info;
    if (stat(given->input, &info) != 0) {
        complain("error", "cannot open '%s': %s", given->input, strerror(errno));
        return false;
    }
    if (S_ISDIR(info.st_mode)) {
        read_folder(&state, given->input, "", &(place){NULL, info.st_dev, info.st_ino});
    } else if (!given->run || strcmp(given->run, ".") == 0) {
        read_file(&state, given->input, ".", true);
        end_run(&state, ".", state.files > 0);
    }
    if (state.files == 0 && !state.failed && given->run)
        complain("error", "'%s' has no run '%s'; 'runhook inspect' lists them", given->input,
                 given->run);
    else if (state.files == 0 && !state.failed)
        complain("error", "'%s' has no event file and no RunMetadata file", given->input);
    return state.files > 0 && !state.failed;
}
