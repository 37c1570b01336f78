#include "cli.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

static const char HELP[] =
    "usage: runhook COMMAND INPUT [OPTION...]\n"
    "\n"
    "INPUT is a log folder, an event file, or a RunMetadata file in binary or as text.\n"
    "\n"
    "  inspect INPUT           list runs, tags, steps, captures and any damage\n"
    "  export INPUT            print the scalars\n"
    "      --format csv|jsonl    default csv\n"
    "      --tag TAG             only this one\n"
    "  timeline INPUT -o FILE  write a capture for Perfetto, zipped if FILE ends in .gz\n"
    "      --step N, --tag TAG   which one; default the highest step\n"
    "      --force               replace FILE\n"
    "\n"
    "  --run NAME              only this folder of INPUT\n"
    "  --help, --version\n"
    "\n"
    "Examples:\n"
    "  runhook inspect logs\n"
    "  runhook export logs --tag loss > loss.csv\n"
    "  runhook timeline logs/mlp --step 501 -o step.json\n"
    "\n"
    "The exit status is 0 for success, 1 for a failure or damaged input, and 2 for wrong usage.\n";

static const struct option OPTIONS[] = {{"output", required_argument, NULL, 'o'},
                                        {"format", required_argument, NULL, 'F'},
                                        {"run", required_argument, NULL, 'r'},
                                        {"tag", required_argument, NULL, 't'},
                                        {"step", required_argument, NULL, 's'},
                                        {"force", no_argument, NULL, 'f'},
                                        {"help", no_argument, NULL, 'h'},
                                        {"version", no_argument, NULL, 'V'},
                                        {0}};

static const struct command {
    const char *name;
    const char *options; /* their letters in OPTIONS */
    int (*run)(const arguments *given);
} COMMANDS[] = {{"inspect", "r", inspect_command},
                {"export", "rFt", export_command},
                {"timeline", "rostf", timeline_command},
                {0}};

static int misused(const char *problem, const char *word) {
    complain("error", "%s '%s'; see 'runhook --help'", problem, word);
    return EXIT_USAGE;
}

static bool store(arguments *given, int letter, const char *value) {
    const char **texts[128] = {
        ['o'] = &given->output, ['F'] = &given->format, ['r'] = &given->run, ['t'] = &given->tag};
    given->force |= letter == 'f';
    if (texts[letter])
        *texts[letter] = value;
    if (letter != 's')
        return true;
    char *end;
    errno = 0;
    given->has_step = true;
    given->step = strtoll(value, &end, 10);
    return errno == 0 && end != value && *end == '\0';
}

static int run(int argc, char **argv) {
    arguments given = {0};
    bool is_used[128] = {false};
    opterr = 0;
    for (int letter; (letter = getopt_long(argc, argv, ":o:h", OPTIONS, NULL)) != -1;) {
        if (letter == 'h' || letter == 'V') {
            printf("%s%s%s", letter == 'h' ? HELP : "runhook ", letter == 'h' ? "" : rh_version(),
                   letter == 'h' ? "" : "\n");
            return EXIT_SUCCESS;
        }
        if (letter == '?' && optopt && strncmp(argv[optind - 1], "--", 2) != 0)
            return misused("there is no option", (char[]){'-', (char)optopt, '\0'});
        if (letter == '?' || letter == ':')
            return misused(letter == '?' ? "there is no option" : "a value must follow",
                           argv[optind - 1]);
        if (!store(&given, letter, optarg))
            return misused("--step takes a whole number, not", optarg);
        is_used[letter] = true;
    }
    if (optind == argc) {
        fputs(HELP, stderr);
        return EXIT_USAGE;
    }

    const struct command *command = COMMANDS;
    while (command->name && strcmp(command->name, argv[optind]) != 0)
        command++;
    if (!command->name)
        return misused("there is no command", argv[optind]);
    if (argc - optind != 2)
        return misused("exactly one INPUT must follow", command->name);
    for (const struct option *option = OPTIONS; option->name; option++) {
        if (is_used[option->val] && !strchr(command->options, option->val))
            return misused("this command does not take the option", option->name);
    }
    given.input = argv[optind + 1];
    return command->run(&given);
}

int main(int argc, char **argv) {
    int status = run(argc, argv);
    clear_progress();
    if (fflush(stdout) != 0 || ferror(stdout)) {
        complain("error", "cannot write the output");
        return EXIT_FAILURE;
    }
    return status;
}
