/* SPDX-License-Identifier: BSD-3-Clause */

/* The script, and how the environment and a file change it. */
#include "test/fake/fake.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define SCRIPT_BYTES 1024

__attribute__((visibility("default"))) fake_script_t fake_script;

static const fake_traits_t personalities[FAKE_PERSONALITIES] = {
    [FAKE_PLAIN] = {"plain", 0, 0, false, false},
    [FAKE_USNIC] = {"usnic", 64, 64, true, false},
    [FAKE_EFA] = {"efa", 40, 40, true, true},
    [FAKE_VERBS] = {"verbs", 0, 40, true, true},
};

static const struct {
    const char *name;
    int *value;
} numbers[] = {
    {"tx_size", &fake_script.tx_size},
    {"rx_size", &fake_script.rx_size},
    {"cq_size", &fake_script.cq_size},
    {"endpoint_rx_size", &fake_script.endpoint_rx_size},
    {"error", &fake_script.error},
    {"send_refusals", &fake_script.send_refusals},
    {"receive_refusals", &fake_script.receive_refusals},
    {"send_errors", &fake_script.send_errors},
    {"receive_errors", &fake_script.receive_errors},
    {"cq_errors", &fake_script.cq_errors},
    {"read_failures", &fake_script.read_failures},
    {"readerr_failures", &fake_script.readerr_failures},
    {"eq_errors", &fake_script.eq_errors},
    {"eq_read_failures", &fake_script.eq_read_failures},
    {"hold_sends", &fake_script.hold_sends},
    {"failing_call", &fake_script.failing_call},
};

void fake_require(bool condition, const char *rule)
{
    if (!condition) {
        (void)fprintf(stderr, "fake provider: broken rule: %s\n", rule);
        abort();
    }
}

const fake_traits_t *fake_traits(void)
{
    return &personalities[fake_script.personality];
}

bool fake_happens(int *count)
{
    if (*count > 0) {
        --*count;
        return true;
    }
    return *count == FAKE_FOREVER;
}

int fake_error(void)
{
    return fake_script.error != 0 ? fake_script.error : FI_EIO;
}

bool fake_call_fails(const char *name)
{
    if (fake_script.failing_call == 0 || --fake_script.failing_call != 0) {
        return false;
    }
    fake_script.failed_call = name;
    return true;
}

static bool assign(const char *name, const char *value)
{
    for (fake_personality_t i = 0; i < FAKE_PERSONALITIES; i++) {
        if (strcmp(name, "personality") == 0 && strcmp(value, personalities[i].name) == 0) {
            fake_script.personality = i;
            return true;
        }
    }
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        if (strcmp(name, numbers[i].name) == 0) {
            char *end = NULL;
            long number = strtol(value, &end, 10);
            bool forever = strcmp(value, "forever") == 0;
            *numbers[i].value = forever ? FAKE_FOREVER : (int)number;
            return forever || (end != value && *end == '\0');
        }
    }
    return false;
}

static void obey(char *words)
{
    const char *own_rank = getenv("OMPI_COMM_WORLD_RANK");
    bool mine = true;
    for (char *word = NULL; (word = strsep(&words, " ,\t\n")) != NULL;) {
        if (*word == '\0') {
            continue;
        }
        const char *name = strsep(&word, "=");
        const char *value = word != NULL ? word : "";
        if (strcmp(name, "rank") == 0) {
            mine = own_rank != NULL && strcmp(value, own_rank) == 0;
        } else if (mine) {
            fake_require(assign(name, value), "a script has only known names and values");
        }
    }
}

void fake_read_environment(void)
{
    const char *value = getenv("DGRAM_FAKE");
    char words[SCRIPT_BYTES];
    (void)snprintf(words, sizeof words, "%s", value != NULL ? value : "");
    obey(words);
    fake_read_file();
}

void fake_read_file(void)
{
    static struct stat last;
    struct stat now;
    const char *path = getenv("DGRAM_FAKE_FILE");
    if (path == NULL || stat(path, &now) != 0 ||
        (now.st_ino == last.st_ino && now.st_size == last.st_size &&
         now.st_mtim.tv_sec == last.st_mtim.tv_sec &&
         now.st_mtim.tv_nsec == last.st_mtim.tv_nsec)) {
        return;
    }
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return;
    }
    char words[SCRIPT_BYTES];
    (void)fstat(fileno(file), &last);
    words[fread(words, 1, sizeof words - 1, file)] = '\0';
    (void)fclose(file);
    obey(words);
}
