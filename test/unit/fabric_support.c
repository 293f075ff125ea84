/* SPDX-License-Identifier: BSD-3-Clause */

#include "test/unit/fabric_support.h"

#include "opal/dgram/fastudp/address.h"

#include <dirent.h>
#include <dlfcn.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LOG_BYTES 65536
#define MOST_POLLS 100000
#define DISCARD_PORT 9
/* Tests run in the build folder. */
#define FAKE_FOLDER "test/fake/.libs"

record_t seen;
dgram_rails_t rails;
dgram_text_t why;
char log_lines[LOG_BYTES];
dgram_channel_t *data;
dgram_channel_t *priority;

static void write_setting(const char *path, const char *format, unsigned value)
{
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    (void)fprintf(file, format, value);
    assert_int_equal(fclose(file), 0);
}

static void become_root_of_a_namespace(void)
{
    uid_t user = geteuid();
    if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) {
        fail_msg("these tests need root or user namespaces");
    }
    write_setting("/proc/self/uid_map", "0 %u 1", user);
}

void ip(const char *commands)
{
    FILE *batch = popen("PATH=$PATH:/usr/sbin:/sbin ip -batch -", "we");
    assert_non_null(batch);
    (void)fprintf(batch, "%s\n", commands);
    assert_int_equal(pclose(batch), 0);
}

static void keep_log_line(const char *line)
{
    size_t used = strlen(log_lines);
    (void)snprintf(log_lines + used, LOG_BYTES - used, "%s\n", line);
}

int enter_network(void **state)
{
    (void)state;
    if (unshare(CLONE_NEWNET) != 0) {
        become_root_of_a_namespace();
    }
    ip("link set lo up");
    dgram_log_open(DGRAM_LOG_DETAIL, keep_log_line);
    forget();
    return 0;
}

int leave_network(void **state)
{
    (void)state;
    dgram_rails_close(&rails);
    return 0;
}

fake_script_t *load_fake(void)
{
    setenv("FI_PROVIDER_PATH", FAKE_FOLDER, 1);
    void *library = dlopen(FAKE_FOLDER "/libfake-fi.so", RTLD_NOW);
    assert_non_null(library);
    fake_script_t *script = dlsym(library, "fake_script");
    assert_non_null(script);
    dgram_rails_close(&rails);
    assert_int_equal(script->open_objects, 0);
    *script = (fake_script_t){0};
    return script;
}

dgram_open_status_t try_open(dgram_fabric_config_t config)
{
    dgram_rails_close(&rails);
    why = (dgram_text_t){0};
    log_lines[0] = '\0';
    dgram_open_status_t status = dgram_rails_open(&config, &rails, &why);
    assert_int_equal(status == DGRAM_OPEN_OK, rails.count > 0);
    assert_int_equal(status == DGRAM_OPEN_OK, why.length == 0);
    return status;
}

void open_rails(dgram_fabric_config_t config)
{
    if (try_open(config) != DGRAM_OPEN_OK) {
        fail_msg("%s", why.chars);
    }
    data = dgram_rail_channel(rails.rail[0], DGRAM_DATA_CHANNEL);
    priority = dgram_rail_channel(rails.rail[0], DGRAM_PRIORITY_CHANNEL);
    forget();
}

/* Each packet tells its own length, so that a train that is cut in the wrong place shows. */
static uint8_t pattern(size_t packet_length, size_t offset)
{
    return (uint8_t)(packet_length * 7 + offset % 251);
}

static size_t length_of_packet(size_t start, size_t length, size_t packet_bytes)
{
    return length - start < packet_bytes ? length - start : packet_bytes;
}

static void record_arrival(dgram_channel_listener_t *listener, const dgram_arrival_t *arrival)
{
    (void)listener;
    seen.arrivals++;
    seen.bytes += arrival->length;
    seen.last = *arrival;
    seen.source = arrival->source != NULL ? *arrival->source : (dgram_address_t){0};
    for (size_t start = 0; start < arrival->length; start += arrival->packet_bytes) {
        size_t length = length_of_packet(start, arrival->length, arrival->packet_bytes);
        size_t same = 0;
        while (same < length && arrival->bytes[start + same] == pattern(length, same)) {
            same++;
        }
        seen.packets++;
        seen.damaged += same != length;
    }
}

static void record_fault(dgram_channel_listener_t *listener, const dgram_fault_t *fault)
{
    (void)listener;
    seen.fault[seen.faults++ % RECORD_ENTRIES] = *fault;
    seen.line = (dgram_text_t){0};
    dgram_channel_describe_fault(data, fault, "rank 7 on host h2", &seen.line);
}

dgram_channel_listener_t recorder = {record_arrival, record_fault};

void forget(void)
{
    seen = (record_t){0};
}

dgram_destination_t destination_of(const dgram_channel_t *channel)
{
    dgram_destination_t destination =
        dgram_rail_resolve(rails.rail[0], dgram_channel_address(channel));
    assert_int_not_equal(destination, DGRAM_NO_DESTINATION);
    return destination;
}

dgram_destination_t closed_port(void)
{
    dgram_address_t address = *dgram_channel_address(data);
    union fi_fastudp_address socket_address;
    assert_true(fastudp_address_read(&socket_address, address.bytes, address.length));
    fastudp_address_set_port(&socket_address, DISCARD_PORT);
    memcpy(address.bytes, &socket_address, address.length);
    return dgram_rail_resolve(rails.rail[0], &address);
}

void post(dgram_channel_t *channel, dgram_destination_t to, size_t length, size_t packet_bytes)
{
    uint8_t *buffer = dgram_channel_reserve(channel);
    assert_non_null(buffer);
    for (size_t i = 0; i < length; i++) {
        size_t offset = i % packet_bytes;
        buffer[i] = pattern(length_of_packet(i - offset, length, packet_bytes), offset);
    }
    dgram_channel_post(channel, to, length, packet_bytes);
}

void send_to_self(dgram_channel_t *channel, size_t length, size_t packet_bytes)
{
    post(channel, destination_of(channel), length, packet_bytes);
    dgram_channel_flush(channel);
}

void drain(dgram_channel_t *channel)
{
    for (int polls = 0; dgram_channel_poll(channel, &recorder) != 0; polls++) {
        assert_true(polls < MOST_POLLS);
    }
    assert_int_equal(seen.damaged, 0);
}

bool readable(int descriptor)
{
    return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, 0) == 1;
}

size_t open_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    size_t count = 0;
    assert_non_null(folder);
    while (readdir(folder) != NULL) {
        count++;
    }
    closedir(folder);
    return count;
}
