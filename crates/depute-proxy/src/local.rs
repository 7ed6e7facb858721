//! The addresses whose services trust a caller for being on this machine.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, UdpSocket};

/// Clouds' metadata services that lie outside the link-local ranges.
const METADATA: [IpAddr; 2] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
];
const NAT64_PREFIX: [u16; 6] = [0x64, 0xff9b, 0, 0, 0, 0];

pub(crate) fn is_local(address: IpAddr) -> bool {
    let address = address.to_canonical();
    is_reserved(address) || is_own(address)
}

fn is_reserved(address: IpAddr) -> bool {
    METADATA.contains(&address)
        || match address {
            IpAddr::V4(address) => {
                address.is_loopback() || address.is_link_local() || address.octets()[0] == 0
            }
            IpAddr::V6(address) => {
                address.is_unicast_link_local()
                    || embedded(address).is_some_and(|inner| is_reserved(inner.into()))
            }
        }
}

/// The IPv4 address that an IPv6 address embeds. `::` and `::1` come out in `0.0.0.0/8`.
fn embedded(address: Ipv6Addr) -> Option<Ipv4Addr> {
    let [.., a, b, c, d] = address.octets();
    let is_translated = address.segments().starts_with(&NAT64_PREFIX);
    address.to_ipv4().or(is_translated.then_some(Ipv4Addr::new(a, b, c, d)))
}

/// Whether `address` is this machine's, which shows in whether it can be bound. No packet is sent.
fn is_own(address: IpAddr) -> bool {
    let Ok(socket) = UdpSocket::bind((address, 0)) else { return false };
    let (any, unassigned): (IpAddr, IpAddr) = match address {
        IpAddr::V4(_) => (Ipv4Addr::UNSPECIFIED.into(), Ipv4Addr::new(192, 0, 2, 77).into()),
        IpAddr::V6(_) => {
            (Ipv6Addr::UNSPECIFIED.into(), Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 77).into())
        }
    };
    if UdpSocket::bind((unassigned, 0)).is_err() {
        return true;
    }
    // This system lets any address be bound, so the route has to tell.
    let source = UdpSocket::bind((any, 0)).and_then(|probe| {
        probe.connect(socket.local_addr()?)?;
        probe.local_addr()
    });
    source.is_ok_and(|source| source.ip() == address)
}

#[cfg(test)]
mod tests {
    use super::is_reserved;

    #[test]
    fn every_form_of_a_local_address_is_reserved_and_private_networks_are_not() {
        let local = "127.9.9.9 0.0.0.0 169.254.0.7 :: ::1 fe80::1 ::ffff:127.0.0.1 ::ffff:169.254.0.7 \
            ::127.0.0.1 64:ff9b::169.254.0.7";
        let others = "10.0.0.1 192.168.1.1 203.0.113.1 2001:db8::1 fd12::1 64:ff9b::203.0.113.1";
        for (addresses, expected) in [(local, true), (others, false)] {
            for address in addresses.split(' ') {
                assert_eq!(is_reserved(address.parse().unwrap()), expected, "{address}");
            }
        }
    }
}
