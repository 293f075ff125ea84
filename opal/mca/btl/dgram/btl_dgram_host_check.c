/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The hosts stand in a ring, and each probes the half that follows it. A probe proves both
 * directions; and if both hosts of a pair probed, they would open a stateful firewall for each
 * other that stays shut for every other rank. Of just two hosts, one would so go unprobed, and its
 * firewall unseen. Each then probes the other's last rank, which makes two separate flows.
 */
#include "opal/mca/btl/dgram/btl_dgram_host_check.h"

#include "opal/mca/btl/dgram/btl_dgram_endpoint.h"
#include "opal/mca/btl/dgram/btl_dgram_modex.h"

#include "opal/dgram/transport/diagnosis.h"
#include "opal/dgram/transport/survey.h"

/* Its value is a byte with the finding, and then the text for a blocked pair. */
#define FINDING_KEY "btl.dgram.finding"

/* Longer than the second after which a lost ARP request is repeated. */
#define PATIENCE (1500 * DGRAM_MS)

static bool is_shared_memory(const char *btl)
{
    return strcmp(btl, "sm") == 0 || strcmp(btl, "smcuda") == 0 || strcmp(btl, "vader") == 0;
}

/* Whether another BTL wins over ours: either one on shared memory, or one on a network. */
static bool outranked(bool by_shared_memory)
{
    mca_btl_base_selected_module_t *other = NULL;
    OPAL_LIST_FOREACH (other, &mca_btl_base_modules_initialized, mca_btl_base_selected_module_t) {
        const char *name = other->btl_component->btl_version.mca_component_name;
        if ((other->btl_module->btl_flags & MCA_BTL_FLAGS_SEND) &&
            other->btl_module->btl_exclusivity > mca_btl_dgram_module.btl_exclusivity &&
            strcmp(name, "self") != 0 && is_shared_memory(name) == by_shared_memory) {
            return true;
        }
    }
    return false;
}

bool mca_btl_dgram_host_check_needs_no_network(void)
{
    return mca_btl_dgram_job_size() == 1 || (mca_btl_dgram_job_on_one_host() && outranked(true));
}

static dgram_peer_t *peer_of_rank(opal_vpid_t rank)
{
    opal_proc_t *proc = opal_proc_for_name(mca_btl_dgram_name_of_rank(rank));
    mca_btl_dgram_endpoint_t *endpoint = proc ? mca_btl_dgram_endpoint_for_proc(proc) : NULL;
    if (endpoint == NULL) {
        mca_btl_dgram_modex_fail("another host's addresses cannot be read");
    }
    return endpoint->peer;
}

static void describe_blocked(dgram_peer_t *const *peers, dgram_text_t *text)
{
    dgram_path_t path;
    while (dgram_survey_path(mca_btl_dgram_transport, *peers, &path) > 0 && peers[1] != NULL) {
        peers++;
    }
    dgram_diagnosis_t diagnosis = {0};
    dgram_diagnose(mca_btl_dgram_transport, *peers, &diagnosis);
    dgram_text_add(text, "UDP does not pass between ");
    mca_btl_dgram_write_label(OPAL_PROC_MY_NAME, text);
    dgram_text_add(text, " and %s. Paths tried:\n%.*s", (*peers)->owner->label,
                   (int)diagnosis.details.length - 1, diagnosis.details.chars);
}

static bool is_on_this_host(opal_vpid_t rank)
{
    const opal_proc_t *proc = opal_proc_for_name(mca_btl_dgram_name_of_rank(rank));
    return proc != NULL && OPAL_PROC_ON_LOCAL_NODE(proc->proc_flags);
}

static opal_vpid_t last_rank_elsewhere(const mca_btl_dgram_roll_t *roll)
{
    size_t last = roll->member_count - 1;
    while (last > 0 && is_on_this_host(roll->members[last])) {
        last--;
    }
    return roll->members[last];
}

static void probe_from(const mca_btl_dgram_roll_t *roll, size_t place, dgram_text_t *finding)
{
    size_t hosts = roll->leader_count;
    bool crosswise = hosts == 2 && roll->member_count > hosts;
    size_t count = crosswise ? 1 : dgram_survey_share(place, hosts);
    dgram_peer_t **peers = calloc(count + 1, sizeof(dgram_peer_t *));
    if (peers == NULL) {
        mca_btl_dgram_modex_fail("memory ran out");
    }
    for (size_t i = 0; i < count; i++) {
        peers[i] = peer_of_rank(crosswise ? last_rank_elsewhere(roll)
                                          : roll->leaders[(place + 1 + i) % hosts]);
    }
    bool passed = dgram_survey_seek(mca_btl_dgram_transport, peers, count, PATIENCE) == 0;
    dgram_text_add(finding, "%c", passed ? MCA_BTL_DGRAM_PASSED : MCA_BTL_DGRAM_BLOCKED);
    if (!passed) {
        describe_blocked(peers, finding);
    }
    free(peers);
}

void mca_btl_dgram_host_check_run(const mca_btl_dgram_roll_t *roll)
{
    for (size_t place = 0; place < roll->leader_count; place++) {
        if (roll->leaders[place] != OPAL_PROC_MY_NAME.vpid) {
            continue;
        }
        dgram_text_t finding = {0};
        if (outranked(false)) {
            dgram_text_add(&finding, "%c", MCA_BTL_DGRAM_OUTRANKED);
        } else {
            probe_from(roll, place, &finding);
        }
        if (!mca_btl_dgram_modex_put(FINDING_KEY, finding.chars, finding.length)) {
            mca_btl_dgram_modex_fail("this host's finding cannot be published");
        }
    }
}

mca_btl_dgram_finding_t mca_btl_dgram_host_check_read(const mca_btl_dgram_roll_t *roll,
                                                      dgram_text_t *why)
{
    mca_btl_dgram_finding_t result = MCA_BTL_DGRAM_PASSED;
    for (size_t place = 0; place < roll->leader_count; place++) {
        size_t length = 0;
        uint8_t *finding = mca_btl_dgram_modex_await(
            mca_btl_dgram_name_of_rank(roll->leaders[place]), FINDING_KEY, &length);
        if (finding == NULL) {
            mca_btl_dgram_modex_fail("another host's finding cannot be read");
        }
        if (finding[0] == MCA_BTL_DGRAM_BLOCKED && why->length == 0) {
            dgram_text_add(why, "%.*s", (int)length - 1, (const char *)finding + 1);
        }
        result = (mca_btl_dgram_finding_t)dgram_max(result, finding[0]);
        free(finding);
    }
    return result;
}
