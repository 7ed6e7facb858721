//! The TCP sockets that listen in a network namespace.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;

const LISTENING: &str = "0A";

#[derive(Debug, PartialEq)]
pub struct Listener {
    pub address: SocketAddr,
    pub inode: u64,
}

impl Listener {
    pub fn reachable_at(&self) -> SocketAddr {
        let ip = match self.address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        };
        (ip, self.address.port()).into()
    }
}

/// Reads `tables`, a process's `net` folder in `/proc`. Listeners come first, so the rest is not read.
pub fn listeners(tables: &Path) -> Vec<Listener> {
    let files = ["tcp", "tcp6"].into_iter().filter_map(|name| File::open(tables.join(name)).ok());
    let rows = |file| BufReader::new(file).lines().skip(1).map_while(|line| parse(&line.ok()?));
    files.flat_map(rows).collect()
}

fn parse(row: &str) -> Option<Listener> {
    let fields: Vec<_> = row.split_whitespace().collect();
    let [_, local, _, LISTENING, _, _, _, _, _, inode, ..] = fields[..] else { return None };
    let (ip, port) = local.split_once(':')?;
    // The kernel prints an address as words in the machine's byte order.
    let word = |start| u32::from_str_radix(ip.get(start..start + 8)?, 16).ok();
    let bytes: Vec<u8> = (0..).step_by(8).map_while(word).flat_map(u32::to_ne_bytes).collect();
    let ip = match <[u8; 4]>::try_from(bytes.as_slice()) {
        Ok(bytes) => IpAddr::from(bytes),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?).to_canonical(),
    };
    let address = (ip, u16::from_str_radix(port, 16).ok()?).into();
    Some(Listener { address, inode: inode.parse().ok()? })
}
