/* SPDX-License-Identifier: BSD-3-Clause */

/* Opening a rail on each usable address, best first. */
#include "opal/dgram/fabric/candidates.h"
#include "opal/dgram/fabric/filter.h"

#include <stdlib.h>
#include <string.h>

/* Judged against open rails, so that an address that cannot be bound hides no other. */
static const char *reason_to_skip(const dgram_rails_t *rails, const dgram_rail_traits_t *traits)
{
    for (size_t i = 0; i < rails->count; i++) {
        const dgram_rail_traits_t *open = &rails->rail[i]->traits;
        if (dgram_same_card(open->name, traits->name) && dgram_in_subnet(traits, open)) {
            return "its interface already has a rail on that subnet";
        }
        if (open->family == traits->family && open->family != DGRAM_FAMILY_OPAQUE &&
            memcmp(open->ip, traits->ip, sizeof open->ip) == 0) {
            return "another rail has the same address";
        }
    }
    return rails->count == DGRAM_RAILS_MAX ? "there are too many better rails" : NULL;
}

static uint8_t number_card(const dgram_rails_t *rails, const char *name)
{
    uint8_t cards = 0;
    for (size_t i = 0; i < rails->count; i++) {
        const dgram_rail_traits_t *open = &rails->rail[i]->traits;
        if (dgram_same_card(open->name, name)) {
            return open->card;
        }
        if (open->card == cards) {
            cards++;
        }
    }
    return cards;
}

static void destroy(dgram_rail_t *rail)
{
    dgram_rail_close(rail);
    free(rail);
}

static bool add_rail(dgram_setup_t *setup, dgram_rails_t *rails, const dgram_candidate_t *candidate)
{
    dgram_rail_t *rail = calloc(1, sizeof *rail);
    if (rail == NULL) {
        return dgram_setup_fail(setup, candidate->traits.name, "allocating a rail", -FI_ENOMEM);
    }
    rail->number = rails->count;
    if (!dgram_rail_open(setup, candidate, rail)) {
        destroy(rail);
        return false;
    }
    rail->traits.card = number_card(rails, rail->traits.name);
    rails->rail[rails->count++] = rail;
    dgram_log(DGRAM_LOG_CHOICES, "rail %zu (%s): provider %s, card %u, %u Mbit/s", rail->number,
              rail->traits.name, setup->provider, rail->traits.card, rail->traits.megabits);
    return true;
}

static bool add_rails(dgram_setup_t *setup, dgram_rails_t *rails,
                      const dgram_candidates_t *candidates)
{
    for (size_t i = 0; i < candidates->count; i++) {
        const dgram_candidate_t *candidate = &candidates->entry[i];
        const char *reason = reason_to_skip(rails, &candidate->traits);
        if (reason != NULL) {
            dgram_log_skipped(&candidate->traits, reason);
            continue;
        }
        *setup->why = (dgram_text_t){0};
        setup->address_unusable = false;
        if (!add_rail(setup, rails, candidate)) {
            if (!setup->address_unusable) {
                return false;
            }
            dgram_text_t unbound = {0};
            dgram_text_add(&unbound, "it cannot be bound, and may be tentative. %s",
                           setup->why->chars);
            dgram_log_skipped(&candidate->traits, unbound.chars);
        }
    }
    if (rails->count == 0) {
        dgram_text_add(setup->why, " No address could be bound.");
        dgram_candidates_describe_host(candidates, setup->why);
    }
    return rails->count > 0;
}

dgram_open_status_t dgram_rails_open(const dgram_fabric_config_t *config, dgram_rails_t *rails,
                                     dgram_text_t *why)
{
    dgram_text_t message = {0};
    bool named = config->provider != NULL && config->provider[0] != '\0';
    dgram_setup_t setup = {
        .config = config,
        .provider = named ? config->provider : FI_FASTUDP_NAME,
        .fastudp = !named || strcasecmp(config->provider, FI_FASTUDP_NAME) == 0,
        .why = &message,
    };
    *rails = (dgram_rails_t){0};
    dgram_candidates_t candidates = {0};
    bool opened = dgram_settings_check(&setup) && dgram_candidates_find(&setup, &candidates) &&
                  add_rails(&setup, rails, &candidates);
    dgram_candidates_free(&candidates);
    if (opened) {
        return DGRAM_OPEN_OK;
    }
    dgram_rails_close(rails);
    dgram_text_add(why, "%s", message.chars);
    return setup.status;
}

void dgram_rails_close(dgram_rails_t *rails)
{
    while (rails->count > 0) {
        destroy(rails->rail[--rails->count]);
    }
}
