"""Further hosts, each a network namespace that lives as long as its test."""

import asyncio
import itertools
import os
import random
import re
import socket
import subprocess

from support.processes import PEERD, until

HERE = "10.77.0.1"
LOSS_PERIOD = 4000
NUMBERS = itertools.count(1)


def remove_links():
    """A host's namespace outlives it while sockets linger, and its link would give later tests another address."""
    for _, name in socket.if_nameindex():
        if re.fullmatch(r"to\d+", name):
            subprocess.run(["ip", "link", "delete", name], capture_output=True)


class Host:
    """`Host()` is the namespace that the tests run in."""

    def __init__(self, processes=None, pid=None):
        self.processes, self.pid = processes, pid
        self.prefix = ["nsenter", "--target", str(pid), "--net"] if pid else []

    def sh(self, script):
        return subprocess.run([*self.prefix, "sh", "-ec", script], check=True, stdout=subprocess.PIPE, text=True).stdout

    async def attach(self, processes):
        """A new host whose default route leads here. `gateway` is this end's address, and `link` its interface."""
        holder = await processes.start("unshare", "--net", "sleep", "infinity")
        await until(lambda: os.readlink(f"/proc/{holder.pid}/ns/net") != os.readlink("/proc/self/ns/net"))
        host, number = Host(processes, holder.pid), next(NUMBERS)
        host.parent, host.link, host.gateway, host.address = (
            self,
            f"to{number}",
            f"10.78.{number}.1",
            f"10.78.{number}.2",
        )
        self.sh(f"""ip link add {host.link} type veth peer name eth0 netns {holder.pid}
            sysctl -qw net.ipv6.conf.{host.link}.disable_ipv6=1 net.ipv4.ip_forward=1
            ip addr add {host.gateway}/24 dev {host.link}; ip link set {host.link} up""")
        host.sh(f"""sysctl -qw net.ipv6.conf.eth0.disable_ipv6=1; ip link set lo up
            ip addr add {host.address}/24 dev eth0; ip link set eth0 up; ip route add default via {host.gateway}""")
        await until(lambda: "LOWER_UP" in host.sh("ip link show eth0") and "state UP" in host.sh("ip link show eth0"))
        return host

    async def attach_behind_router(self, processes):
        """Its `parent` is the router, whose queue is where a link is narrowed in life."""
        router = await self.attach(processes)
        host = await router.attach(processes)
        host.sh("ip link set eth0 gso_max_segs 1")
        self.sh(f"ip route add {host.gateway[:-1]}0/24 via {router.address}")
        return host

    async def attach_behind_nat(self, processes):
        router = await self.attach(processes)
        host = await router.attach(processes)
        router.rule("nat", "postrouting", "oifname eth0 masquerade")
        router.rule("filter", "input", "iifname eth0 drop")
        host.outside = router.address
        return host

    def rule(self, kind, hook, rule):
        self.sh(f"nft 'add table inet t; add chain inet t {hook} {{ type {kind} hook {hook} priority 0; }}'")
        self.sh(f"nft 'add rule inet t {hook} {rule}'")

    async def vanish_and_move(self, meanwhile):
        """Drops every packet until `meanwhile` is done, and comes back at another address."""
        for hook in ("input", "output"):
            self.rule("filter", hook, "drop")
        await meanwhile
        self.move()
        self.sh("nft delete table inet t")

    def move(self):
        self.address += "0"
        self.sh(f"ip addr flush eth0; ip addr add {self.address}/24 dev eth0; ip route add default via {self.gateway}")

    def lose(self, percent):
        """UDP, each way. Outgoing packets are dropped at the next hop, where the sender cannot tell.

        nftables takes no seed, so it counts packets, and drops those whose numbers were drawn here.
        """
        chance = random.Random(int(os.environ.get("LOSS_SEED", "1")))

        def drop():
            numbers = ",".join(map(str, chance.sample(range(LOSS_PERIOD), LOSS_PERIOD * percent // 100)))
            return f"meta l4proto udp numgen inc mod {LOSS_PERIOD} {{ {numbers} }} drop"

        self.rule("filter", "input", f"iifname eth0 {drop()}")
        self.parent.rule("filter", "prerouting", f"iifname {self.link} {drop()}")

    def narrow(self, rate):
        """What this host sends. None widens it again."""
        self.sh(
            f"tc qdisc replace dev eth0 root tbf rate {rate} burst 4k latency 300ms"
            if rate
            else "tc qdisc del dev eth0 root"
        )

    async def sending_rate(self, seconds):
        """In bits per second, with every header."""

        def sent():
            return int(re.search(r"eth0:(?:\s+\d+){8}\s+(\d+)", self.sh("cat /proc/net/dev"))[1])

        before = sent()
        await asyncio.sleep(seconds)
        return 8 * (sent() - before) / seconds

    async def peerd(self, *arguments, **options):
        return await self.processes.start(*self.prefix, PEERD, *arguments, **options)

    async def run_peerd(self, *arguments):
        return await (await self.peerd(*arguments)).finish()
