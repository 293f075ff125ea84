/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Numbers are registered as text and parsed here, because Open MPI silently reads what it does not
 * understand as 0, which for peer_timeout would mean "never".
 */
#include "opal/mca/btl/dgram/btl_dgram_params.h"

#include "opal/dgram/util/setting.h"

#include <inttypes.h>

#define SOCKET_BUFFER_MAX (1024 * DGRAM_MIB)
#define DURATION_MAX (1000000 * DGRAM_SECOND)
#define FRAGMENT_MIN_BYTES 256

#define QUOTE(word) #word
#define TEXT_OF(macro) QUOTE(macro)

typedef enum kind {
    TEXT,
    AMOUNT,
    DURATION
} kind_t;

typedef struct param {
    const char *name;
    kind_t kind;
    mca_base_var_info_lvl_t level;
    const char *initial;
    uint64_t least;
    uint64_t most;
    const char *help;
} param_t;

enum {
    PROVIDER,
    IF_INCLUDE,
    IF_EXCLUDE,
    PORT_MIN,
    PORT_RANGE,
    SD_NUM,
    RD_NUM,
    CQ_NUM,
    PRIO_SD_NUM,
    PRIO_RD_NUM,
    SOCKET_BUFFER,
    PEER_TIMEOUT,
    CONNECT_TIMEOUT,
    STATS,
    CONNECTIVITY_MAP,
    PARAM_COUNT
};

static const param_t params[PARAM_COUNT] = {
    [PROVIDER] = {"provider", TEXT, OPAL_INFO_LVL_3, "fastudp", 0, 0,
                  "libfabric provider with FI_EP_DGRAM endpoints; fastudp is built in"},
    [IF_INCLUDE] = {"if_include", TEXT, OPAL_INFO_LVL_1, NULL, 0, 0,
                    "Interfaces to use, as names or CIDR subnets separated by commas (default: "
                    "those that btl_tcp_if_include or btl_tcp_if_exclude allow, or all)"},
    [IF_EXCLUDE] = {"if_exclude", TEXT, OPAL_INFO_LVL_1, NULL, 0, 0,
                    "Interfaces not to use, as names or CIDR subnets separated by commas"},
    [PORT_MIN] = {"port_min", AMOUNT, OPAL_INFO_LVL_2, "0", 0, UINT16_MAX,
                  "Lowest UDP port to use; each rank on a host needs two (0: any)"},
    [PORT_RANGE] = {"port_range", AMOUNT, OPAL_INFO_LVL_2, "0", 0, UINT16_MAX,
                    "Number of UDP ports from port_min on that may be used (0: all)"},
    [SD_NUM] = {"sd_num", AMOUNT, OPAL_INFO_LVL_5, "0", 0, DGRAM_QUEUE_MAX,
                "Length of the data channel's send queue (0: to suit the provider)"},
    [RD_NUM] = {"rd_num", AMOUNT, OPAL_INFO_LVL_5, "0", 0, DGRAM_QUEUE_MAX,
                "Length of the data channel's receive queue (0: to suit the provider)"},
    [CQ_NUM] = {"cq_num", AMOUNT, OPAL_INFO_LVL_5, "0", 0, 2 * (uint64_t)DGRAM_QUEUE_MAX,
                "Length of the data channel's completion queue (0: sd_num + rd_num)"},
    [PRIO_SD_NUM] = {"prio_sd_num", AMOUNT, OPAL_INFO_LVL_5, "0", 0, DGRAM_QUEUE_MAX,
                     "Length of the priority channel's send queue (0: to suit the provider)"},
    [PRIO_RD_NUM] = {"prio_rd_num", AMOUNT, OPAL_INFO_LVL_5, "0", 0, DGRAM_QUEUE_MAX,
                     "Length of the priority channel's receive queue (0: to suit the provider)"},
    [SOCKET_BUFFER] = {"socket_buffer", AMOUNT, OPAL_INFO_LVL_4,
                       TEXT_OF(DGRAM_SOCKET_BUFFER_DEFAULT_MIB) "M", 16 * DGRAM_KIB,
                       SOCKET_BUFFER_MAX,
                       "Bytes of socket buffer to ask for; net.core.rmem_max caps what is granted"},
    [PEER_TIMEOUT] = {"peer_timeout", DURATION, OPAL_INFO_LVL_2, "60", 0, DURATION_MAX,
                      "Seconds of silence after which an awaited peer is lost (0: never)"},
    [CONNECT_TIMEOUT] = {"connect_timeout", DURATION, OPAL_INFO_LVL_2, "10", DGRAM_MS, DURATION_MAX,
                         "Seconds in which to find a first working path to a peer"},
    [STATS] = {"stats", DURATION, OPAL_INFO_LVL_3, "0", 0, DURATION_MAX,
               "Seconds between lines of statistics, with a last one at exit (0: none)"},
    [CONNECTIVITY_MAP] = {"connectivity_map", TEXT, OPAL_INFO_LVL_3, NULL, 0, 0,
                          "Prefix of a file in which each rank lists its peers and paths at exit"},
};

static char *values[PARAM_COUNT];

/* A copy, because Open MPI frees the values before it closes the component. */
static dgram_text_t map_prefix;

int mca_btl_dgram_params_register(const mca_base_component_t *component)
{
    for (unsigned i = 0; i < PARAM_COUNT; i++) {
        values[i] = (char *)params[i].initial; /* Open MPI replaces it with a copy */
        int index = mca_base_component_var_register(
            component, params[i].name, params[i].help, MCA_BASE_VAR_TYPE_STRING, NULL, 0, 0,
            params[i].level, MCA_BASE_VAR_SCOPE_READONLY, &values[i]);
        if (index < 0) {
            return index;
        }
    }
    return OPAL_SUCCESS;
}

static const char *unless_blank(const char *text)
{
    return text != NULL && text[strspn(text, " \t\r\n")] != '\0' ? text : NULL;
}

static const char *text_of(unsigned which)
{
    return unless_blank(values[which]) != NULL ? values[which] : params[which].initial;
}

static bool read_number(unsigned which, uint64_t *number, dgram_text_t *why)
{
    const param_t *param = &params[which];
    const char *text = text_of(which);
    bool timed = param->kind == DURATION;
    if ((timed ? dgram_parse_duration(text, number) : dgram_parse_amount(text, number)) &&
        *number >= param->least && *number <= param->most) {
        return true;
    }
    double unit = timed ? (double)DGRAM_SECOND : 1;
    dgram_text_add(why, "btl_dgram_%s is \"%.200s\". It must be a %s from %.10g to %.10g.",
                   param->name, text, timed ? "number of seconds" : "whole number",
                   (double)param->least / unit, (double)param->most / unit);
    return false;
}

static bool check_fragment_size(const char *name, size_t bytes, size_t least, dgram_text_t *why)
{
    /* ob1 puts a header in front of rndv_eager_limit bytes. */
    const size_t most = DGRAM_MESSAGE_MAX_BYTES - FRAGMENT_MIN_BYTES;
    if (bytes < least || bytes > most) {
        dgram_text_add(why, "btl_dgram_%s is %zu. It must be a whole number from %zu to %zu.", name,
                       bytes, least, most);
        return false;
    }
    return true;
}

bool mca_btl_dgram_params_check_sizes(const mca_btl_base_module_t *module, dgram_text_t *why)
{
    return check_fragment_size("eager_limit", module->btl_eager_limit, FRAGMENT_MIN_BYTES, why) &&
           check_fragment_size("rndv_eager_limit", module->btl_rndv_eager_limit, 0, why) &&
           check_fragment_size("max_send_size", module->btl_max_send_size, FRAGMENT_MIN_BYTES, why);
}

/*
 * What the user set for btl/tcp, if anything. It is registered here if tcp is not loaded, since
 * only then does Open MPI look for it in its files.
 */
static const char *tcp_setting(const char *name, char **storage)
{
    int index = mca_base_var_find("opal", "btl", "tcp", name);
    if (index < 0) {
        index = mca_base_var_register("opal", "btl", "tcp", name, "As for btl/tcp",
                                      MCA_BASE_VAR_TYPE_STRING, NULL, 0, 0, OPAL_INFO_LVL_9,
                                      MCA_BASE_VAR_SCOPE_READONLY, storage);
    }
    const char *const *value = NULL;
    mca_base_var_source_t source = MCA_BASE_VAR_SOURCE_DEFAULT;
    bool found = index >= 0 && mca_base_var_get_value(index, &value, &source, NULL) == OPAL_SUCCESS;
    bool chosen = found && value != NULL && source != MCA_BASE_VAR_SOURCE_DEFAULT;
    return chosen ? unless_blank(*value) : NULL;
}

static void read_interfaces(dgram_fabric_config_t *fabric)
{
    static char *tcp_include;
    static char *tcp_exclude;
    fabric->if_parameter_prefix = "btl_dgram";
    fabric->if_include = text_of(IF_INCLUDE);
    fabric->if_exclude = text_of(IF_EXCLUDE);
    if (fabric->if_include == NULL && fabric->if_exclude == NULL) {
        fabric->if_parameter_prefix = "btl_tcp";
        fabric->if_include = tcp_setting("if_include", &tcp_include);
        fabric->if_exclude = fabric->if_include ? NULL : tcp_setting("if_exclude", &tcp_exclude);
    }
}

bool mca_btl_dgram_params_read(dgram_transport_config_t *config, dgram_text_t *why)
{
    uint64_t number[PARAM_COUNT] = {0};
    for (unsigned i = 0; i < PARAM_COUNT; i++) {
        if (params[i].kind != TEXT && !read_number(i, &number[i], why)) {
            return false;
        }
    }
    config->fabric = (dgram_fabric_config_t){.provider = text_of(PROVIDER),
                                             .port_min = (int)number[PORT_MIN],
                                             .port_range = (int)number[PORT_RANGE],
                                             .sd_num = (int)number[SD_NUM],
                                             .rd_num = (int)number[RD_NUM],
                                             .cq_num = (int)number[CQ_NUM],
                                             .prio_sd_num = (int)number[PRIO_SD_NUM],
                                             .prio_rd_num = (int)number[PRIO_RD_NUM],
                                             .socket_buffer = number[SOCKET_BUFFER]};
    read_interfaces(&config->fabric);
    map_prefix = (dgram_text_t){0};
    dgram_text_add(&map_prefix, "%s", text_of(CONNECTIVITY_MAP) ? text_of(CONNECTIVITY_MAP) : "");
    config->peer_timeout = number[PEER_TIMEOUT] != 0 ? number[PEER_TIMEOUT] : DGRAM_NEVER;
    config->connect_timeout = number[CONNECT_TIMEOUT];
    config->report_interval = number[STATS] != 0 ? dgram_max(number[STATS], DGRAM_MS) : 0;
    return true;
}

const char *mca_btl_dgram_params_connectivity_map(void)
{
    return map_prefix.length > 0 ? map_prefix.chars : NULL;
}
