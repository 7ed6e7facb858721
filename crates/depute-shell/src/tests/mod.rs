//! Real commands, on files and servers that the tests create.

#[cfg(target_os = "linux")]
mod confinement;
mod every_system;
#[cfg(target_os = "linux")]
mod lifetime;
mod running;
#[cfg(target_os = "linux")]
mod servers;
#[cfg(target_os = "linux")]
mod settings;
mod site;
mod stages;
#[cfg(target_os = "linux")]
mod work;
