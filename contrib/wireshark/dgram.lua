-- SPDX-License-Identifier: BSD-3-Clause
--
-- A Wireshark dissector for dgram's wire format, which opal/dgram/protocol/wire.c defines.
-- Use "tshark -X lua_script:dgram.lua", or copy it to Wireshark's personal Lua plugins folder.

local dgram = Proto("dgram", "Open MPI dgram transport")

local VERSION = 3
local HEADER_BYTES = 24
local ACK_FIXED_BYTES = 28
local RANGE_BYTES = 8
local PROBE_FIXED_BYTES = 25
local KEY_AT, KEY_BYTES = 8, 8
local FLAGS_AT, FLAGS_KNOWN = 16, 0x7f

local DATA, ACK, PROBE, PROBE_REPLY = 0, 1, 2, 3
local kinds = { [0] = "Data", "Ack", "Probe", "Probe reply", "Goodbye", "Reset" }

local fields = {}
local function declare(make, name, label, ...)
    fields[name] = make("dgram." .. name, label, ...)
end

declare(ProtoField.uint8, "version", "Version")
declare(ProtoField.uint8, "kind", "Kind", base.DEC, kinds, 0xf0)
declare(ProtoField.uint8, "rail", "Sender's rail", base.DEC, nil, 0x0f)
declare(ProtoField.uint64, "offset", "Stream offset")
declare(ProtoField.uint64, "key", "Receiver's key", base.HEX)
declare(ProtoField.uint8, "flags", "Flags", base.HEX)
declare(ProtoField.bool, "flags.one_sided", "One-sided stream", 8, nil, 0x01)
declare(ProtoField.bool, "flags.has_ack", "Carries an acknowledgement", 8, nil, 0x02)
declare(ProtoField.bool, "flags.ack_now", "Acknowledge now", 8, nil, 0x04)
declare(ProtoField.bool, "flags.ack_soon", "Acknowledge soon", 8, nil, 0x08)
declare(ProtoField.bool, "flags.filler", "Filler", 8, nil, 0x10)
declare(ProtoField.bool, "flags.last", "Nothing more to send", 8, nil, 0x40)
declare(ProtoField.uint24, "handle", "Sender's handle")
declare(ProtoField.uint32, "number", "Packet number")
declare(ProtoField.bytes, "payload", "Payload")
declare(ProtoField.uint32, "payload_bytes", "Payload length")
declare(ProtoField.uint16, "ack.delay", "Delay in microseconds (65535: unknown)")
declare(ProtoField.uint8, "ack.ranges", "Ranges")
declare(ProtoField.uint32, "ack.socket_bytes", "Share of the socket buffer")
declare(ProtoField.uint8, "ack.burst_shares", "Shares for this burst", base.DEC, nil, 0xfe)
declare(ProtoField.bool, "ack.reads_steadily", "The socket is read steadily", 8, nil, 0x01)
declare(ProtoField.uint64, "ack.messages.received", "Message stream received up to")
declare(ProtoField.uint32, "ack.messages.credit", "Message stream credit")
declare(ProtoField.uint64, "ack.one_sided.received", "One-sided stream received up to")
declare(ProtoField.uint32, "ack.one_sided.credit", "One-sided stream credit")
declare(ProtoField.uint32, "ack.last", "Last packet of a range")
declare(ProtoField.uint32, "ack.first", "First packet of the range")
declare(ProtoField.uint32, "probe.time", "Prober's clock in microseconds")
declare(ProtoField.uint64, "probe.key", "Sender's key", base.HEX)
declare(ProtoField.uint32, "probe.job", "Sender's job")
declare(ProtoField.uint32, "probe.rank", "Sender's rank")
declare(ProtoField.uint24, "probe.handle", "Handle for the receiver")
declare(ProtoField.uint16, "probe.packet_bytes", "Largest packet of the sender's card")
declare(ProtoField.uint16, "probe.echoed_bytes", "Size of the probe answered")
declare(ProtoField.uint8, "probe.card", "Sender's card")
declare(ProtoField.uint8, "probe.address_bytes", "Address length")
declare(ProtoField.bytes, "probe.address", "Sender's address")
dgram.fields = fields

local cut_short = ProtoExpert.new("dgram.cut_short", "Packet is cut short", expert.group.MALFORMED,
    expert.severity.ERROR)
local gap = ProtoExpert.new("dgram.gap", "Acknowledgement shows missing packets",
    expert.group.SEQUENCE, expert.severity.NOTE)
dgram.experts = { cut_short, gap }

-- Adds fields that lie end to end, given as name, width, name, width... Returns where they end.
local function add_run(tree, packet, at, layout)
    for i = 1, #layout, 2 do
        tree:add(fields[layout[i]], packet(at, layout[i + 1]))
        at = at + layout[i + 1]
    end
    return at
end

local function has_flag(packet, bit)
    return packet(FLAGS_AT, 1):bitfield(7 - bit, 1) == 1
end

local function kind_of(packet)
    return packet(1, 1):bitfield(0, 4)
end

local function is_ours(packet)
    return packet:len() >= HEADER_BYTES and packet(0, 1):uint() == VERSION and
        kinds[kind_of(packet)] ~= nil and packet(FLAGS_AT, 1):uint() <= FLAGS_KNOWN
end

-- The length of a part that counts its own items, or nil if the packet ends before it does.
local function part_bytes(packet, fixed_bytes, count_at, item_bytes)
    local room = packet:len() - HEADER_BYTES
    if room < fixed_bytes then
        return nil
    end
    local bytes = fixed_bytes + item_bytes * packet(HEADER_BYTES + count_at, 1):uint()
    return bytes <= room and bytes or nil
end

-- Returns the acknowledgement's length and summary, or nil.
local function dissect_ack(packet, parent)
    local bytes = part_bytes(packet, ACK_FIXED_BYTES, 2, RANGE_BYTES)
    if bytes == nil then
        return nil
    end
    local tree = parent:add(packet(HEADER_BYTES, bytes), "Acknowledgement")
    local at = add_run(tree, packet, HEADER_BYTES, {
        "ack.delay", 2, "ack.ranges", 1, "ack.socket_bytes", 4,
        "ack.burst_shares", 1,
    })
    at = add_run(tree, packet, at - 1, {
        "ack.reads_steadily", 1,
        "ack.messages.received", 6, "ack.messages.credit", 4,
        "ack.one_sided.received", 6, "ack.one_sided.credit", 4,
    })
    local ranges = {}
    while at < HEADER_BYTES + bytes do
        ranges[#ranges + 1] = packet(at + 4, 4):uint() .. "-" .. packet(at, 4):uint()
        at = add_run(tree, packet, at, { "ack.last", 4, "ack.first", 4 })
    end
    if #ranges > 1 then
        tree:add_proto_expert_info(gap)
    end
    return bytes, "Ack " .. table.concat(ranges, ",")
end

local function dissect_data(packet, tree)
    local ack_bytes, ack_summary = 0, nil
    if has_flag(packet, 1) then
        ack_bytes, ack_summary = dissect_ack(packet, tree)
    end
    if ack_bytes == nil then
        return nil
    end
    local at = HEADER_BYTES + ack_bytes
    local bytes = packet:reported_len() - at
    tree:add(fields.payload_bytes, bytes):set_generated()
    if packet:len() > at then
        tree:add(fields.payload, packet(at))
    end
    local name = bytes == 0 and "Ping" or has_flag(packet, 4) and "Filler" or "Data"
    return name .. " #" .. packet(20, 4):uint() .. " Len=" .. bytes ..
        (ack_summary and " " .. ack_summary or "")
end

local function dissect_probe(packet, tree)
    local bytes = part_bytes(packet, PROBE_FIXED_BYTES, PROBE_FIXED_BYTES - 1, 1)
    if bytes == nil then
        return nil
    end
    add_run(tree, packet, HEADER_BYTES, {
        "probe.key", 8, "probe.job", 4, "probe.rank", 4, "probe.handle", 3,
        "probe.packet_bytes", 2, "probe.echoed_bytes", 2, "probe.card", 1,
        "probe.address_bytes", 1, "probe.address", bytes - PROBE_FIXED_BYTES,
    })
    local kind = kind_of(packet)
    local size = kind == PROBE and packet:reported_len() or packet(HEADER_BYTES + 21, 2):uint()
    return kinds[kind] .. " from rank " .. packet(HEADER_BYTES + 12, 4):uint() .. " Size=" .. size
end

local function dissect_header(packet, tree)
    local probing = kind_of(packet) == PROBE or kind_of(packet) == PROBE_REPLY
    add_run(tree, packet, 0, { "version", 1, "kind", 1 })
    add_run(tree, packet, 1, { "rail", 1, "offset", 6, "key", KEY_BYTES })
    local flags = tree:add(fields.flags, packet(FLAGS_AT, 1))
    for _, name in ipairs({ "one_sided", "has_ack", "ack_now", "ack_soon", "filler", "last" }) do
        flags:add(fields["flags." .. name], packet(FLAGS_AT, 1))
    end
    add_run(tree, packet, FLAGS_AT + 1, { "handle", 3, probing and "probe.time" or "number", 4 })
end

-- Returns a summary.
local function dissect_packet(packet, parent)
    local tree = parent:add(dgram, packet())
    local kind = kind_of(packet)
    local summary = kinds[kind]
    dissect_header(packet, tree)
    if kind == DATA then
        summary = dissect_data(packet, tree)
    elseif kind == ACK then
        summary = select(2, dissect_ack(packet, tree))
    elseif kind == PROBE or kind == PROBE_REPLY then
        summary = dissect_probe(packet, tree)
    end
    if summary == nil then
        tree:add_proto_expert_info(cut_short)
    end
    return summary or kinds[kind] .. " [cut short]"
end

-- With segmentation offload, a capture shows a train of packets as one datagram. All but the last
-- have one size, which is where the receiver's key comes again.
local function packet_bytes_in(datagram)
    local key = datagram:raw(KEY_AT, KEY_BYTES)
    local again = kind_of(datagram) == DATA and
        datagram:raw():find(key, HEADER_BYTES + KEY_AT + 1, true)
    return again and is_ours(datagram(again - 1 - KEY_AT):tvb()) and again - 1 - KEY_AT or nil
end

function dgram.dissector(datagram, info, tree)
    if not is_ours(datagram) then
        return 0
    end
    local step = packet_bytes_in(datagram)
    local summary = dissect_packet(step and datagram(0, step):tvb() or datagram, tree)
    local more = 0
    for at = step or datagram:len(), datagram:len() - 1, step or 1 do
        local packet = datagram(at, math.min(step, datagram:len() - at)):tvb()
        if is_ours(packet) then
            dissect_packet(packet, tree)
            more = more + 1
        end
    end
    info.cols.protocol = "DGRAM"
    info.cols.info = summary .. (more > 0 and ", and " .. more .. " more" or "")
    return datagram:len()
end

-- dgram has no port of its own.
dgram:register_heuristic("udp", function(datagram, info, tree)
    return dgram.dissector(datagram, info, tree) > 0
end)
DissectorTable.get("udp.port"):add_for_decode_as(dgram)
