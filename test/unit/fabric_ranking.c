/* SPDX-License-Identifier: BSD-3-Clause */

/* The order of cards, on a synthetic machine of two packages with two cores each. */
#include "test/unit/fabric_support.h"

#include "opal/dgram/fabric/ranking.h"

#include <hwloc.h>
#include <stdio.h>

static const char *binding;

int __wrap_hwloc_get_cpubind(hwloc_topology_t topology, hwloc_cpuset_t set, int flags);
int __wrap_hwloc_get_cpubind(hwloc_topology_t topology, hwloc_cpuset_t set, int flags)
{
    (void)topology;
    assert_int_equal(flags, HWLOC_CPUBIND_THREAD);
    assert_non_null(binding);
    return hwloc_bitmap_list_sscanf(set, binding);
}

static void open_object(FILE *xml, const char *type, int index, unsigned processors)
{
    (void)fprintf(xml,
                  "<object type=\"%s\" os_index=\"%d\" cpuset=\"%#x\" complete_cpuset=\"%#x\" "
                  "nodeset=\"0x1\" complete_nodeset=\"0x1\">\n",
                  type, index, processors, processors);
}

/* Processor N is alone on core N, which has the card ethN. */
static hwloc_topology_t make_machine(void)
{
    char *text = NULL;
    size_t length = 0;
    FILE *xml = open_memstream(&text, &length);
    (void)fputs("<?xml version=\"1.0\"?>\n<topology version=\"2.0\">\n", xml);
    open_object(xml, "Machine", 0, 0xf);
    open_object(xml, "NUMANode", 0, 0xf);
    (void)fputs("</object>\n", xml);
    for (int core = 0; core < 4; core++) {
        if (core % 2 == 0) {
            open_object(xml, "Package", core / 2, 3U << core);
        }
        open_object(xml, "Core", core, 1U << core);
        open_object(xml, "PU", core, 1U << core);
        (void)fprintf(xml, "</object><object type=\"OSDev\" name=\"eth%d\" osdev_type=\"2\"/>",
                      core);
        (void)fputs(core % 2 == 0 ? "</object>\n" : "</object></object>\n", xml);
    }
    (void)fputs("</object></topology>\n", xml);
    assert_int_equal(fclose(xml), 0);

    hwloc_topology_t topology = NULL;
    assert_int_equal(hwloc_topology_init(&topology), 0);
    assert_int_equal(hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL), 0);
    assert_int_equal(hwloc_topology_set_xmlbuffer(topology, text, (int)length + 1), 0);
    assert_int_equal(hwloc_topology_load(topology), 0);
    free(text);
    return topology;
}

static hwloc_topology_t machine;
static int loads;

static hwloc_topology_t load_machine(void)
{
    loads++;
    return machine;
}

static void assert_order(hwloc_topology_t topology, const char *bound_to, uint32_t eth1_megabits,
                         const char *order)
{
    dgram_candidate_t candidates[] = {
        {.traits = {.name = "lo", .loopback = true, .megabits = 400000}},
        {.traits = {.name = "br0", .megabits = 10000}},
        {.traits = {.name = "eth0", .megabits = 10000}},
        {.traits = {.name = "eth1", .megabits = eth1_megabits}},
        {.traits = {.name = "eth2:5", .megabits = 10000}},
        {.traits = {.name = "eth3", .megabits = 10000}},
    };
    binding = bound_to;
    machine = topology;
    dgram_rank_candidates(candidates, COUNT_OF(candidates), load_machine);
    dgram_text_t names = {0};
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        dgram_text_add(&names, i == 0 ? "%s" : " %s", candidates[i].traits.name);
    }
    assert_string_equal(names.chars, order);
}

static void speed_comes_first_and_then_distance(void **state)
{
    (void)state;
    hwloc_topology_t topology = make_machine();
    assert_order(topology, "3", 10000, "eth3 eth2:5 eth0 eth1 br0 lo");
    assert_order(topology, "1", 10000, "eth1 eth0 eth2:5 eth3 br0 lo");
    assert_order(topology, "2-3", 10000, "eth2:5 eth3 eth0 eth1 br0 lo");
    assert_order(topology, "0-3", 10000, "eth0 eth1 eth2:5 eth3 br0 lo");
    assert_order(topology, "3", 25000, "eth1 eth3 eth2:5 eth0 br0 lo");
    assert_order(topology, "1", 1000, "eth0 eth2:5 eth3 br0 eth1 lo");
    assert_order(NULL, NULL, 25000, "eth1 br0 eth0 eth2:5 eth3 lo");
    hwloc_topology_destroy(topology);
}

static void one_card_leaves_the_topology_alone(void **state)
{
    (void)state;
    dgram_candidate_t candidates[] = {
        {.traits = {.name = "lo", .loopback = true}},
        {.traits = {.name = "eth0", .family = DGRAM_FAMILY_IPV6}},
        {.traits = {.name = "eth0:1", .family = DGRAM_FAMILY_IPV4}},
    };
    binding = NULL;
    loads = 0;
    dgram_rank_candidates(candidates, COUNT_OF(candidates), load_machine);
    assert_int_equal(loads, 0);
    assert_string_equal(candidates[0].traits.name, "eth0:1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(speed_comes_first_and_then_distance),
        cmocka_unit_test(one_card_leaves_the_topology_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
