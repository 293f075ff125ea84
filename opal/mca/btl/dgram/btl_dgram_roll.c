/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/mca/btl/dgram/btl_dgram_roll.h"

#include "opal/mca/btl/dgram/btl_dgram_endpoint.h"
#include "opal/mca/btl/dgram/btl_dgram_modex.h"

#define ANSWER_KEY "btl.dgram.answer"

/* An answer is laid out like this in every version, so that any two can tell that they differ. */
enum {
    VERSION_AT,
    FLAGS_AT,
    TROUBLE_AT
};

bool mca_btl_dgram_roll_answer(const char *trouble)
{
    int flags = (mca_btl_dgram_tcp_component() != NULL ? MCA_BTL_DGRAM_HAS_TCP : 0) |
                (trouble == NULL ? MCA_BTL_DGRAM_READY : 0) |
                (opal_process_info.my_local_rank == 0 ? MCA_BTL_DGRAM_LEADS_HOST : 0) |
                (mca_btl_dgram_job_on_one_host() ? MCA_BTL_DGRAM_ONE_HOST : 0);
    dgram_text_t answer = {0};
    dgram_text_add(&answer, "%c%c%s", DGRAM_WIRE_VERSION, flags, trouble != NULL ? trouble : "");
    return mca_btl_dgram_modex_put(ANSWER_KEY, answer.chars, answer.length);
}

static uint8_t *get_answer(opal_process_name_t name, size_t *length)
{
    uint8_t *answer = mca_btl_dgram_modex_get(name, ANSWER_KEY, length);
    if (answer != NULL && *length < TROUBLE_AT) {
        free(answer);
        return NULL;
    }
    return answer;
}

unsigned mca_btl_dgram_roll_flags(opal_process_name_t name)
{
    size_t length = 0;
    uint8_t *answer = get_answer(name, &length);
    unsigned flags = answer != NULL ? answer[FLAGS_AT] : 0;
    free(answer);
    return flags;
}

static void describe_unable(opal_vpid_t rank, const uint8_t *answer, size_t length,
                            dgram_text_t *text)
{
    dgram_text_t label = {0};
    mca_btl_dgram_write_label(mca_btl_dgram_name_of_rank(rank), &label);
    if (answer == NULL) {
        dgram_text_add(text, "dgram is not installed, or not selected, for %s.", label.chars);
    } else if (answer[VERSION_AT] != DGRAM_WIRE_VERSION) {
        dgram_text_add(text, "dgram has protocol version %d for %s, but %d here.",
                       answer[VERSION_AT], label.chars, DGRAM_WIRE_VERSION);
    } else {
        dgram_text_add(text, "dgram cannot run for %s. %.*s", label.chars,
                       (int)(length - TROUBLE_AT), (const char *)answer + TROUBLE_AT);
    }
}

static void enter(mca_btl_dgram_roll_t *roll, opal_vpid_t rank, const uint8_t *answer,
                  size_t length)
{
    bool member = answer != NULL && answer[VERSION_AT] == DGRAM_WIRE_VERSION;
    if (answer != NULL) {
        roll->speaker = (opal_vpid_t)dgram_min(roll->speaker, rank);
        roll->all_have_tcp &= (answer[FLAGS_AT] & MCA_BTL_DGRAM_HAS_TCP) != 0;
    }
    if (member) {
        roll->members[roll->member_count++] = rank;
    }
    if (member && (answer[FLAGS_AT] & MCA_BTL_DGRAM_LEADS_HOST)) {
        roll->leaders[roll->leader_count++] = rank;
    }
    if (!(member && (answer[FLAGS_AT] & MCA_BTL_DGRAM_READY)) && roll->unable_count++ == 0) {
        describe_unable(rank, answer, length, &roll->first_unable);
    }
}

void mca_btl_dgram_roll_call(mca_btl_dgram_roll_t *roll)
{
    opal_vpid_t size = mca_btl_dgram_job_size();
    *roll = (mca_btl_dgram_roll_t){.members = calloc(size, sizeof(opal_vpid_t)),
                                   .leaders = calloc(size, sizeof(opal_vpid_t)),
                                   .speaker = size,
                                   .all_have_tcp = true};
    if (roll->members == NULL || roll->leaders == NULL) {
        mca_btl_dgram_modex_fail("memory ran out");
    }
    /* A rank without tcp knows the outcome and reads nothing. Whoever meets it stops too. */
    for (opal_vpid_t rank = 0; rank < size && roll->all_have_tcp; rank++) {
        size_t length = 0;
        uint8_t *answer = get_answer(mca_btl_dgram_name_of_rank(rank), &length);
        enter(roll, rank, answer, length);
        free(answer);
    }
}

void mca_btl_dgram_roll_free(mca_btl_dgram_roll_t *roll)
{
    free(roll->members);
    free(roll->leaders);
}
