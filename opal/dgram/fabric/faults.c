/* SPDX-License-Identifier: BSD-3-Clause */

/* Turning a provider's errors into faults, and faults into words. */
#include "opal/dgram/fabric/private.h"
#include "opal/dgram/util/libfabric.h"

#include <stdio.h>
#include <string.h>

#define EVENTS_PER_POLL 16

static void queue(dgram_channel_t *channel, dgram_operation_t *operation,
                  dgram_fault_origin_t origin, int error)
{
    operation->fault = (dgram_fault_t){
        .origin = origin,
        .error = error,
        .destination = origin == DGRAM_FAULT_SEND ? operation->destination : DGRAM_NO_DESTINATION,
    };
    operation->provider_text[0] = '\0';
    dgram_list_remove(&operation->link);
    dgram_list_append(&channel->faults, &operation->link);
}

void dgram_fault_queue(dgram_channel_t *channel, dgram_operation_t *operation, int error)
{
    bool send = operation->home == &channel->free_sends;
    queue(channel, operation, send ? DGRAM_FAULT_SEND : DGRAM_FAULT_RECEIVE, error);
}

void dgram_fault_queue_notice(dgram_channel_t *channel, dgram_fault_origin_t origin, int error)
{
    queue(channel, dgram_operation_of(channel->free_notices.next), origin, error);
}

/* A provider may fill the buffer that it is given, or return a string of its own. */
static void keep_text(char kept[DGRAM_PROVIDER_TEXT_BYTES], const char *text)
{
    (void)snprintf(kept, DGRAM_PROVIDER_TEXT_BYTES, "%s", text != NULL ? text : "");
}

static dgram_destination_t find_icmp_destination(const dgram_channel_t *channel,
                                                 const struct fi_cq_err_entry *entry)
{
    dgram_address_t address = {.length = channel->address.length};
    memcpy(address.bytes, entry->err_data, address.length);
    return dgram_destinations_find(&channel->rail->destinations, &address);
}

static dgram_operation_t *queue_entry_of_no_operation(dgram_channel_t *channel,
                                                      const struct fi_cq_err_entry *entry)
{
    dgram_operation_t *notice = dgram_operation_of(channel->free_notices.next);
    if (channel->rail->fastudp && (entry->flags & FI_FASTUDP_ICMP) != 0) {
        queue(channel, notice, DGRAM_FAULT_ICMP, entry->err);
        notice->fault.destination = find_icmp_destination(channel, entry);
    } else {
        bool send = (entry->flags & FI_SEND) != 0;
        queue(channel, notice, send ? DGRAM_FAULT_SEND : DGRAM_FAULT_RECEIVE, entry->err);
    }
    return notice;
}

bool dgram_fault_read_entry(dgram_channel_t *channel)
{
    struct fi_cq_err_entry entry = {0};
    ssize_t result = fi_cq_readerr(channel->cq, &entry, 0);
    if (result <= 0) {
        if (result != 0 && result != -FI_EAGAIN) {
            dgram_fault_queue_notice(channel, DGRAM_FAULT_CQ_READERR, (int)-result);
        }
        return false;
    }
    dgram_operation_t *operation = entry.op_context;
    if (operation == NULL) {
        operation = queue_entry_of_no_operation(channel, &entry);
    } else if (operation->home == &channel->free_sends) {
        channel->posted_sends--;
        dgram_fault_queue(channel, operation, entry.err);
    } else {
        channel->posted_receives--;
        if (entry.err == FI_ETRUNC) {
            /* Anyone can send us too long a datagram: it is noise, not a failure of ours. */
            operation->length = 0;
            dgram_list_append(&channel->arrivals, &operation->link);
            return true;
        }
        dgram_fault_queue(channel, operation, entry.err);
    }
    char buffer[DGRAM_PROVIDER_TEXT_BYTES] = "";
    operation->fault.provider_error = entry.prov_errno;
    keep_text(operation->provider_text,
              fi_cq_strerror(channel->cq, entry.prov_errno, entry.err_data, buffer, sizeof buffer));
    return true;
}

/* Returns whether another read could find more. */
static bool report_event_error(dgram_rail_t *rail, ssize_t result,
                               dgram_channel_listener_t *listener)
{
    struct fi_eq_err_entry entry = {0};
    if (result == -FI_EAVAIL) {
        result = fi_eq_readerr(rail->eq, &entry, 0);
    }
    if (result == 0 || result == -FI_EAGAIN) {
        return false;
    }
    char text[DGRAM_PROVIDER_TEXT_BYTES] = "";
    if (result > 0) {
        char buffer[DGRAM_PROVIDER_TEXT_BYTES] = "";
        keep_text(text, fi_eq_strerror(rail->eq, entry.prov_errno, entry.err_data, buffer,
                                       sizeof buffer));
    }
    dgram_fault_t fault = {
        .origin = DGRAM_FAULT_EQ,
        .error = result > 0 ? entry.err : (int)-result,
        .provider_error = entry.prov_errno,
        .provider_text = text,
        .destination = DGRAM_NO_DESTINATION,
    };
    listener->faulted(listener, &fault);
    return result > 0;
}

void dgram_rail_poll_events(dgram_rail_t *rail, dgram_channel_listener_t *listener)
{
    for (int i = 0; i < EVENTS_PER_POLL; i++) {
        uint32_t event = 0;
        struct fi_eq_entry entry;
        ssize_t result = fi_eq_read(rail->eq, &event, &entry, sizeof entry, 0);
        if (result <= 0 && !report_event_error(rail, result, listener)) {
            return;
        }
    }
}

/* A provider's text may hold line breaks. */
static void flatten(dgram_text_t *line, size_t start)
{
    for (size_t i = start; i < line->length; i++) {
        if ((unsigned char)line->chars[i] < ' ') {
            line->chars[i] = ' ';
        }
    }
}

void dgram_channel_describe_fault(const dgram_channel_t *channel, const dgram_fault_t *fault,
                                  const char *peer, dgram_text_t *line)
{
    static const char *const operations[] = {
        [DGRAM_FAULT_SEND] = "send failed",
        [DGRAM_FAULT_RECEIVE] = "receive failed",
        [DGRAM_FAULT_ICMP] = "send rejected by the network",
        [DGRAM_FAULT_CQ_READ] = "fi_cq_read failed",
        [DGRAM_FAULT_CQ_READERR] = "fi_cq_readerr failed",
        [DGRAM_FAULT_EQ] = "event queue error",
    };
    const dgram_rail_t *rail = channel->rail;
    size_t start = line->length;
    dgram_text_add(line, "%s: %s: %s (error %d", channel->name, operations[fault->origin],
                   dgram_strerror(fault->error), fault->error);
    bool has_text = fault->provider_text != NULL && fault->provider_text[0] != '\0';
    if (fault->provider_error != 0 || has_text) {
        dgram_text_add(line, ", provider error %d: %s", fault->provider_error,
                       has_text ? fault->provider_text : "no text");
    }
    dgram_text_add(line, "); local ");
    dgram_rail_describe_address(rail, &channel->address, line);
    if (fault->destination != DGRAM_NO_DESTINATION) {
        dgram_text_add(line, ", remote ");
        dgram_rail_describe_destination(rail, fault->destination, line);
    }
    if (peer != NULL) {
        dgram_text_add(line, ", %s", peer);
    }
    dgram_text_add(line, ", device %s", rail->info->domain_attr->name);
    flatten(line, start);
}
