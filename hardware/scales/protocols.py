"""Every protocol, by the name that settings use."""

from hardware.scales import cas, dahua, digi, mt_sics, nci, st_gs, toledo8217

_ALL = (
    st_gs.PROTOCOL,
    st_gs.A_AND_D,
    toledo8217.PROTOCOL,
    nci.PROTOCOL,
    mt_sics.PROTOCOL,
    cas.PROTOCOL,
    digi.PROTOCOL,
    dahua.PROTOCOL,
)
PROTOCOLS = {protocol.name: protocol for protocol in _ALL}
