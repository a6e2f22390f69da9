//! The cryptography behind both ends of TLS.

use std::sync::Arc;

use rustls::{
    NamedGroup,
    crypto::{CryptoProvider, ring},
};

/// The key exchanges that cost a tenth of P-384.
pub(super) const QUICK_GROUPS: &[NamedGroup] = &[NamedGroup::X25519, NamedGroup::secp256r1];
pub(super) const ALL_GROUPS: &[NamedGroup] =
    &[QUICK_GROUPS[0], QUICK_GROUPS[1], NamedGroup::secp384r1];

/// With these key exchanges, in this order.
#[expect(
    deprecated,
    reason = "ring lacks post-quantum algorithms, but is small and quick to build"
)]
pub(super) fn provider(groups: &[NamedGroup]) -> Arc<CryptoProvider> {
    let mut provider = ring::default_provider();
    let known = &provider.kx_groups;
    let named = |name| known.iter().find(|group| group.name() == name).copied();
    provider.kx_groups = groups.iter().copied().filter_map(named).collect();
    Arc::new(provider)
}
