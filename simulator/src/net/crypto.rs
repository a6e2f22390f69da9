//! The cryptography behind both ends of TLS.

use std::sync::Arc;

use rustls::crypto::{CryptoProvider, ring};

#[expect(
    deprecated,
    reason = "ring lacks post-quantum algorithms, but is small and quick to build"
)]
pub(super) fn provider() -> Arc<CryptoProvider> {
    Arc::new(ring::default_provider())
}
