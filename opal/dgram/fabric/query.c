/* SPDX-License-Identifier: BSD-3-Clause */

/* Finding the provider. fastudp is called directly: libfabric's core would load all the others. */
#include "opal/dgram/fabric/private.h"
#include "opal/dgram/fastudp/provider.h"
#include "opal/dgram/util/libfabric.h"

#include <dlfcn.h>
#include <string.h>

#define API_VERSION FI_VERSION(1, 9)

static size_t longer(int a, int b)
{
    return (size_t)(a > b ? a : b);
}

static int get_info(const dgram_setup_t *setup, const struct fi_info *hints, struct fi_info **infos)
{
    return setup->fastudp ? fastudp_provider.getinfo(API_VERSION, NULL, NULL, 0, hints, infos)
                          : setup->library->getinfo(API_VERSION, NULL, NULL, 0, hints, infos);
}

static int query(const dgram_setup_t *setup, struct fi_info *hints, struct fi_info **infos)
{
    const dgram_fabric_config_t *config = setup->config;
    hints->fabric_attr->prov_name = strdup(setup->provider);
    if (hints->fabric_attr->prov_name == NULL) {
        return -FI_ENOMEM;
    }
    hints->caps = FI_MSG;
    hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_MSG_PREFIX;
    hints->ep_attr->type = FI_EP_DGRAM;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_ALLOCATED | FI_MR_VIRT_ADDR | FI_MR_PROV_KEY;
    hints->tx_attr->size = longer(config->sd_num, config->prio_sd_num);
    hints->rx_attr->size = longer(config->rd_num, config->prio_rd_num);
    int result = get_info(setup, hints, infos);
    if (result == -FI_ENODATA && (hints->tx_attr->size != 0 || hints->rx_attr->size != 0)) {
        /* Learn the lengths that it does offer, so that the refusal can name them. */
        hints->tx_attr->size = 0;
        hints->rx_attr->size = 0;
        result = get_info(setup, hints, infos);
    }
    return result;
}

bool dgram_provider_query(dgram_setup_t *setup, struct fi_info **infos)
{
    setup->library = setup->fastudp ? NULL : dgram_libfabric_load();
    if (!setup->fastudp && setup->library == NULL) {
        return dgram_setup_refuse(setup, DGRAM_OPEN_BAD_SETTING,
                                  "btl_dgram_provider is \"%s\", which needs libfabric: %s.",
                                  setup->provider, dlerror());
    }
    struct fi_info *hints = dgram_info_copy(NULL);
    int result = hints != NULL ? query(setup, hints, infos) : -FI_ENOMEM;
    dgram_info_free(hints);
    if (result == -FI_ENODATA && setup->fastudp) {
        *infos = NULL;
        return true;
    }
    if (result == -FI_ENODATA) {
        return dgram_setup_refuse(setup, DGRAM_OPEN_BAD_SETTING,
                                  "btl_dgram_provider is \"%s\", but libfabric has no provider of "
                                  "that name with datagram endpoints on this host. Use \"%s\", or "
                                  "one that \"fi_info -t FI_EP_DGRAM\" lists.",
                                  setup->provider, FI_FASTUDP_NAME);
    }
    return dgram_setup_check(setup, "looking for devices", "fi_getinfo", result);
}

int dgram_provider_open_fabric(const dgram_setup_t *setup, struct fi_info *info,
                               struct fid_fabric **fabric)
{
    return setup->fastudp ? fastudp_provider.fabric(info->fabric_attr, fabric, NULL)
                          : setup->library->fabric(info->fabric_attr, fabric, NULL);
}
