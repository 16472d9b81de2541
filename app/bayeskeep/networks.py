"""The networks that a setting or a flag lets in."""

from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from bayeskeep.errors import Invalid

Networks = tuple[IPv4Network | IPv6Network, ...]

LOOPBACK: Networks = (ip_network("127.0.0.0/8"), ip_network("::1"))


def parse(lists: Iterable[str], source: str) -> Networks:
    try:
        return tuple(
            ip_network(name, strict=False) for each in lists for name in each.replace(",", " ").split()
        )
    except ValueError as error:
        raise Invalid(f"{source} takes networks such as 10.0.0.0/24: {error}") from None


def include(networks: Networks, peer: str) -> bool:
    try:
        address = ip_address(peer)
    except ValueError:
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    return any(address in network for network in networks)
