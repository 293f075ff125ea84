/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/tools/dgram-check/options.h"

#include "opal/dgram/util/setting.h"

#include <getopt.h>

#define DURATION_MIN (10 * DGRAM_MS)
#define DURATION_MAX (3600 * DGRAM_SECOND)

const char check_usage[] =
    "Usage: mpirun [MPIRUN-OPTION...] dgram-check [OPTION...]\n"
    "\n"
    "Tests whether the job's hosts are fit for dgram, with the btl_dgram parameters\n"
    "that a job would have. One process on each host is enough.\n"
    "\n"
    "  --all        list every link, however many hosts there are\n"
    "  --json       print JSON, with every link\n"
    "  --quiet      print no progress\n"
    "  --seconds S  measure for this long, but at least 10 ms for each host (1)\n"
    "  --timeout S  wait this long for a host to answer (1.5)\n"
    "  --help       print this\n"
    "  --version    print the release\n"
    "\n"
    "Exit status: 0 fit; 1 fit, but with warnings; 2 not fit; 3 the check did not run.\n";

static bool read_seconds(const char *name, dgram_time_t *time, dgram_text_t *why)
{
    if (dgram_parse_duration(optarg, time) && *time >= DURATION_MIN && *time <= DURATION_MAX) {
        return true;
    }
    dgram_text_add(why, "--%s is \"%s\". It must be a number of seconds from %g to %g.", name,
                   optarg, (double)DURATION_MIN / (double)DGRAM_SECOND,
                   (double)DURATION_MAX / (double)DGRAM_SECOND);
    return false;
}

static bool take(int letter, const char *word, check_options_t *options, dgram_text_t *why)
{
    options->all |= letter == 'a';
    options->json |= letter == 'j';
    options->quiet |= letter == 'q';
    options->help |= letter == 'h';
    options->version |= letter == 'V';
    switch (letter) {
    case 's':
        return read_seconds("seconds", &options->duration, why);
    case 't':
        return read_seconds("timeout", &options->timeout, why);
    case ':':
        dgram_text_add(why, "%s needs a number of seconds.", word);
        return false;
    case '?':
    case 1: /* not an option */
        dgram_text_add(why, "\"%s\" is no option of mine. mpirun's go before my name.", word);
        return false;
    default:
        return true;
    }
}

bool check_options_read(int argc, char **argv, check_options_t *options, dgram_text_t *why)
{
    static const struct option known[] = {
        {"all", no_argument, NULL, 'a'},           {"json", no_argument, NULL, 'j'},
        {"quiet", no_argument, NULL, 'q'},         {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},       {"seconds", required_argument, NULL, 's'},
        {"timeout", required_argument, NULL, 't'}, {0},
    };
    *options = (check_options_t){.duration = DGRAM_SECOND, .timeout = 1500 * DGRAM_MS};
    for (;;) {
        const char *word = argv[optind];
        int letter = getopt_long(argc, argv, "-:h", known, NULL);
        if (letter == -1) {
            return true;
        }
        if (!take(letter, word, options, why)) {
            return false;
        }
    }
}
