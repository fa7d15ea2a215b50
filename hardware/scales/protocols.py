"""Every protocol, by the name that settings use."""

from hardware.scales import st_gs, toledo8217

PROTOCOLS = {protocol.name: protocol for protocol in (st_gs.PROTOCOL, toledo8217.PROTOCOL)}
