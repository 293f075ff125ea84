/* SPDX-License-Identifier: BSD-3-Clause */

/* fastudp as a client sees it that knows nothing of its extension. */
#include "test/unit/fabric_support.h"

#include "opal/dgram/fastudp/address.h"
#include "opal/dgram/fastudp/provider.h"
#include "opal/dgram/util/libfabric.h"

#include <rdma/fi_cm.h>

#define QUEUE_LENGTH 4

typedef struct client {
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *av;
    struct fid_cq *sends;
    struct fid_cq *receives;
    struct fid_ep *ep;
    fi_addr_t self;
} client_t;

static struct fi_info *ask(const char *node, const char *service, uint64_t flags,
                           const struct fi_info *hints)
{
    struct fi_info *infos = NULL;
    int result = fastudp_provider.getinfo(FI_VERSION(1, 9), node, service, flags, hints, &infos);
    assert_int_equal(result, infos != NULL ? 0 : -FI_ENODATA);
    return infos;
}

static client_t open_client(void)
{
    client_t client = {0};
    ip("link set lo mtu 1500");
    struct fi_info *info = ask("127.0.0.1", NULL, FI_SOURCE, NULL);
    info->tx_attr->size = info->rx_attr->size = QUEUE_LENGTH;
    struct fi_cq_attr cq_attr = {.format = FI_CQ_FORMAT_DATA};
    assert_int_equal(fastudp_provider.fabric(info->fabric_attr, &client.fabric, NULL), 0);
    assert_int_equal(fi_domain(client.fabric, info, &client.domain, NULL), 0);
    assert_int_equal(fi_av_open(client.domain, &(struct fi_av_attr){0}, &client.av, NULL), 0);
    assert_int_equal(fi_cq_open(client.domain, &cq_attr, &client.sends, NULL), 0);
    assert_int_equal(fi_cq_open(client.domain, &cq_attr, &client.receives, NULL), 0);
    assert_int_equal(fi_endpoint(client.domain, info, &client.ep, NULL), 0);
    dgram_info_free(info);
    assert_int_equal(fi_enable(client.ep), -FI_ENOCQ);
    assert_int_equal(fi_recv(client.ep, NULL, 0, NULL, 0, NULL), -FI_EOPBADSTATE);
    assert_int_equal(fi_ep_bind(client.ep, &client.sends->fid, FI_TRANSMIT), 0);
    assert_int_equal(fi_ep_bind(client.ep, &client.receives->fid, FI_RECV), 0);
    assert_int_equal(fi_ep_bind(client.ep, &client.av->fid, 0), 0);
    assert_int_equal(fi_enable(client.ep), 0);

    struct sockaddr_in name;
    size_t length = 1;
    assert_int_equal(fi_getname(&client.ep->fid, &name, &length), -FI_ETOOSMALL);
    assert_int_equal(fi_getname(&client.ep->fid, &name, &length), 0);
    assert_int_equal(fi_av_insert(client.av, &name, 1, &client.self, 0, NULL), 1);
    return client;
}

static void close_client(const client_t *client)
{
    assert_int_equal(fi_close(&client->av->fid), -FI_EBUSY);
    assert_int_equal(fi_close(&client->sends->fid), -FI_EBUSY);
    struct fid *fids[] = {&client->ep->fid, &client->sends->fid,  &client->receives->fid,
                          &client->av->fid, &client->domain->fid, &client->fabric->fid};
    for (size_t i = 0; i < COUNT_OF(fids); i++) {
        assert_int_equal(fi_close(fids[i]), 0);
    }
}

static void assert_address(const void *bytes, size_t length, const char *text)
{
    union fi_fastudp_address address;
    assert_true(fastudp_address_read(&address, bytes, length));
    assert_string_equal(fastudp_address_text(&address).chars, text);
}

static void getinfo_resolves_names_and_follows_the_mtu(void **state)
{
    (void)state;
    ip("link add eth0 up mtu 9000 type bridge\naddress add 10.0.0.1/24 dev eth0");
    struct fi_info *info =
        ask(NULL, "7000", FI_SOURCE, &(struct fi_info){.addr_format = FI_SOCKADDR_IN});
    assert_address(info->src_addr, info->src_addrlen, "10.0.0.1:7000");
    assert_int_equal(info->ep_attr->max_msg_size, 8972);
    assert_string_equal(info->next->domain_attr->name, "lo");
    assert_null(info->next->next);
    dgram_info_free(info);

    info = ask("::1", "7001", 0, NULL);
    assert_address(info->src_addr, info->src_addrlen, "::1");
    assert_address(info->dest_addr, info->dest_addrlen, "[::1]:7001");
    assert_null(info->next);
    dgram_info_free(info);
}

static void getinfo_declines_what_it_cannot_do(void **state)
{
    (void)state;
    const struct fi_info hints[] = {
        {.caps = FI_TAGGED},
        {.addr_format = FI_SOCKADDR_IB},
        {.ep_attr = &(struct fi_ep_attr){.type = FI_EP_RDM}},
        {.ep_attr = &(struct fi_ep_attr){.max_msg_size = 70000}},
        {.domain_attr = &(struct fi_domain_attr){.threading = FI_THREAD_SAFE}},
        {.domain_attr = &(struct fi_domain_attr){.name = "eth9"}},
        {.tx_attr = &(struct fi_tx_attr){.iov_limit = 2}},
    };
    for (size_t i = 0; i < COUNT_OF(hints); i++) {
        assert_null(ask(NULL, NULL, 0, &hints[i]));
    }
    assert_null(ask("10.5.5.5", NULL, FI_SOURCE, NULL));
}

static void receives_are_filled_in_order_with_one_datagram_each(void **state)
{
    (void)state;
    client_t client = open_client();
    char buffers[QUEUE_LENGTH][8] = {""};
    struct fi_cq_data_entry entries[QUEUE_LENGTH];
    for (size_t i = 0; i < QUEUE_LENGTH; i++) {
        assert_int_equal(fi_recv(client.ep, buffers[i], 8, NULL, FI_ADDR_UNSPEC, buffers[i]), 0);
        struct fi_msg message = {&(struct iovec){"abcd", i + 1}, NULL, 1, client.self, NULL, 0};
        assert_int_equal(fi_sendmsg(client.ep, &message, i == 0 ? FI_MORE : 0), 0);
        if (i == 0) {
            assert_int_equal(fi_trywait(client.fabric, &(fid_t){&client.sends->fid}, 1),
                             -FI_EAGAIN);
        }
    }
    assert_int_equal(fi_recv(client.ep, NULL, 0, NULL, FI_ADDR_UNSPEC, NULL), -FI_EAGAIN);
    assert_int_equal(fi_send(client.ep, "", 0, NULL, client.self, NULL), -FI_EAGAIN);
    assert_int_equal(fi_cq_read(client.sends, entries, QUEUE_LENGTH), QUEUE_LENGTH);
    assert_int_equal(entries[3].flags, FI_MSG | FI_SEND);
    for (size_t i = 0; i < QUEUE_LENGTH; i++) {
        assert_int_equal(fi_cq_read(client.receives, entries, 1), 1);
        assert_ptr_equal(entries[0].op_context, buffers[i]);
        assert_int_equal(entries[0].len, i + 1);
        assert_memory_equal(buffers[i], "abcd", i + 1);
    }
    close_client(&client);
}

static struct fi_cq_err_entry read_error(struct fid_cq *cq)
{
    struct fi_cq_err_entry entry = {0};
    assert_int_equal(fi_cq_read(cq, &entry, 1), -FI_EAVAIL);
    assert_int_equal(fi_cq_readerr(cq, &entry, 0), 1);
    return entry;
}

static void truncation_and_cancellation_are_error_entries(void **state)
{
    (void)state;
    client_t client = open_client();
    char buffer[4] = "";
    assert_int_equal(fi_recv(client.ep, buffer, 3, NULL, FI_ADDR_UNSPEC, buffer), 0);
    assert_int_equal(fi_send(client.ep, "abcde", 5, NULL, client.self, NULL), 0);
    struct fi_cq_err_entry entry = read_error(client.receives);
    assert_int_equal(entry.err, FI_ETRUNC);
    assert_int_equal(entry.len, 3);
    assert_int_equal(entry.olen, 2);
    assert_string_equal(buffer, "abc");

    assert_int_equal(fi_recv(client.ep, buffer, 3, NULL, FI_ADDR_UNSPEC, buffer), 0);
    assert_int_equal(fi_cancel(&client.ep->fid, buffer), 0);
    entry = read_error(client.receives);
    assert_int_equal(entry.err, FI_ECANCELED);
    assert_ptr_equal(entry.op_context, buffer);
    close_client(&client);
}

static void misuse_is_refused(void **state)
{
    (void)state;
    static const char packet[1473];
    client_t client = open_client();
    assert_int_equal(fi_send(client.ep, packet, 1473, NULL, client.self, NULL), -FI_EMSGSIZE);
    assert_int_equal(fi_send(client.ep, packet, 1, NULL, client.self + 1, NULL), -FI_EINVAL);
    assert_int_equal(fi_inject(client.ep, packet, 1, client.self), -FI_ENOSYS);
    assert_int_equal(fi_setopt(&client.ep->fid, FI_OPT_ENDPOINT, FI_OPT_CM_DATA_SIZE, packet, 8),
                     -FI_ENOPROTOOPT);
    struct sockaddr_in address;
    size_t length = sizeof address;
    assert_int_equal(fi_av_lookup(client.av, client.self, &address, &length), 0);
    assert_int_equal(ntohl(address.sin_addr.s_addr), INADDR_LOOPBACK);
    assert_int_equal(fi_av_remove(client.av, &client.self, 1, 0), 0);
    assert_int_equal(fi_send(client.ep, packet, 1, NULL, client.self, NULL), -FI_EINVAL);
    close_client(&client);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        network_test(getinfo_resolves_names_and_follows_the_mtu),
        network_test(getinfo_declines_what_it_cannot_do),
        network_test(receives_are_filled_in_order_with_one_datagram_each),
        network_test(truncation_and_cancellation_are_error_entries),
        network_test(misuse_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
