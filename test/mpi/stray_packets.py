# SPDX-License-Identifier: BSD-3-Clause
"""Stray traffic for a lab host, such as a restarted job or a port scan leaves.

stray_packets.py record FILE               keeps some UDP payloads that arrive on eth0
stray_packets.py send FILE HOST PORT...    sends them, whole and cut short, among empty and random
                                           ones, and prints how many went out
"""

import random
import socket
import sys
import time
from pathlib import Path

ETH_P_IP = 0x0800
UDP_HEADER_BYTES = 8
RECORDED_PACKETS = 30


def record(file: Path) -> None:
    payloads: list[str] = []
    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM) as tap:
        tap.bind(("eth0", ETH_P_IP))
        tap.settimeout(30)
        file.touch()
        while len(payloads) < RECORDED_PACKETS:
            packet = tap.recv(65536)
            if packet[9] == socket.IPPROTO_UDP:
                payloads.append(packet[4 * (packet[0] & 0xF) + UDP_HEADER_BYTES :][:1472].hex())
    file.write_text("\n".join(payloads))


def send(file: Path, host: str, ports: list[int]) -> None:
    generator = random.Random(1)
    old = [bytes.fromhex(line) for line in file.read_text().split()]
    datagrams = old + [max(old, key=len)[:length] for length in range(64)]
    datagrams += [generator.randbytes(generator.randrange(1473)) for _ in range(100)]
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        for datagram in datagrams:
            for port in ports:
                sender.sendto(datagram, (host, port))
            time.sleep(0.001)  # what overflows a socket cannot be counted
        sender.settimeout(0.1)
        try:
            sys.exit(f"a stray packet was answered with {sender.recv(65536)!r}")
        except TimeoutError:
            print(len(datagrams) * len(ports))


if __name__ == "__main__":
    if sys.argv[1] == "record":
        record(Path(sys.argv[2]))
    else:
        send(Path(sys.argv[2]), sys.argv[3], [int(port) for port in sys.argv[4:]])
