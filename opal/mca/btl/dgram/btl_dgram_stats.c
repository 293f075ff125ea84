/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/mca/btl/dgram/btl_dgram_stats.h"

#include "opal/dgram/transport/diagnosis.h"
#include "opal/mca/base/mca_base_pvar.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

typedef struct counter {
    const char *name;
    const char *meaning;
    size_t offset;
} counter_t;

#define COUNTER(name, meaning) {#name, meaning, offsetof(dgram_counters_t, name)},
static const counter_t counters[] = {DGRAM_COUNTERS(COUNTER)};

static int read_counter(const mca_base_pvar_t *variable, void *value, void *object)
{
    (void)object;
    const counter_t *counter = variable->ctx;
    dgram_counters_t values = {0};
    if (mca_btl_dgram_transport != NULL) {
        values = dgram_transport_counters(mca_btl_dgram_transport);
    }
    memcpy(value, (const char *)&values + counter->offset, sizeof(uint64_t));
    return OPAL_SUCCESS;
}

void mca_btl_dgram_stats_register(void)
{
    for (size_t i = 0; i < sizeof counters / sizeof *counters; i++) {
        bool size = counters[i].offset == offsetof(dgram_counters_t, idle_bytes) ||
                    counters[i].offset == offsetof(dgram_counters_t, held_bytes_peak);
        (void)mca_base_component_pvar_register(
            &mca_btl_dgram_component.btl_version, counters[i].name, counters[i].meaning,
            OPAL_INFO_LVL_4, size ? MCA_BASE_PVAR_CLASS_SIZE : MCA_BASE_PVAR_CLASS_COUNTER,
            MCA_BASE_VAR_TYPE_UNSIGNED_LONG_LONG, NULL, MCA_BASE_VAR_BIND_NO_OBJECT,
            MCA_BASE_PVAR_FLAG_READONLY | MCA_BASE_PVAR_FLAG_CONTINUOUS, read_counter, NULL, NULL,
            (void *)&counters[i]);
    }
}

static void print_line(const dgram_counters_t *values, const char *mark)
{
    dgram_text_t line = {0};
    dgram_counters_describe(values, &line);
    /* On stderr, glibc's fprintf may write in pieces, which mpirun mixes with other ranks'. */
    (void)dprintf(STDERR_FILENO, "dgram stats rank %" PRIu32 "%s:%s\n", OPAL_PROC_MY_NAME.vpid,
                  mark, line.chars);
}

void mca_btl_dgram_stats_report(const dgram_counters_t *values)
{
    print_line(values, "");
}

static void write_map(const char *prefix)
{
    dgram_text_t name = {0};
    dgram_text_add(&name, "%s-%s-job%" PRIu32 "-rank%" PRIu32 ".txt", prefix,
                   opal_process_info.nodename, OPAL_PROC_MY_NAME.jobid, OPAL_PROC_MY_NAME.vpid);
    FILE *file = fopen(name.chars, "we");
    if (file != NULL) {
        dgram_diagnosis_write_map(mca_btl_dgram_transport, file);
    }
    if (file == NULL || fclose(file) != 0) {
        opal_show_help(MCA_BTL_DGRAM_HELP, "map not written", true, opal_process_info.nodename,
                       name.chars, strerror(errno));
    }
}

void mca_btl_dgram_stats_finish(bool final_line, const char *map_prefix)
{
    if (final_line) {
        dgram_counters_t values = dgram_transport_counters(mca_btl_dgram_transport);
        print_line(&values, " final");
    }
    if (map_prefix != NULL) {
        write_map(map_prefix);
    }
}
