/* SPDX-License-Identifier: BSD-3-Clause */

/* Whatever is read as a contact can be written, read again as the same, and paired. */
#include "opal/dgram/protocol/pairing.h"
#include "test/fuzz/target.h"

static void check_rewriting(const dgram_contact_t *contact)
{
    uint8_t first[DGRAM_CONTACT_MAX_BYTES];
    uint8_t second[DGRAM_CONTACT_MAX_BYTES];
    dgram_contact_t copy;
    size_t length = dgram_contact_write(first, contact);
    bool readable = dgram_contact_read(first, length, &copy);
    assert(readable);
    size_t second_length = dgram_contact_write(second, &copy);
    assert(second_length == length && memcmp(first, second, length) == 0);
}

static void check_pairing(const dgram_contact_t *local, const dgram_contact_t *remote,
                          bool same_host)
{
    dgram_pair_t pairs[DGRAM_PAIRS_MAX];
    size_t count = dgram_pair_rails(local, remote, same_host, pairs);
    assert(count == 0 || pairs[0].likely);
    for (size_t i = 0; i < count; i++) {
        assert(pairs[i].local_rail < local->rail_count &&
               pairs[i].remote_rail < remote->rail_count);
        assert(local->rail[pairs[i].local_rail].traits.family ==
               remote->rail[pairs[i].remote_rail].traits.family);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    dgram_contact_t local;
    dgram_contact_t remote;
    if (dgram_contact_read(data, size, &remote)) {
        check_rewriting(&remote);
        check_pairing(&remote, &remote, true);
        if (dgram_contact_read(data + size / 2, size - size / 2, &local)) {
            check_pairing(&local, &remote, false);
        }
    }
    return 0;
}
