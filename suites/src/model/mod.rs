//! What a suite is, as its files write it.

pub mod assertion;
pub mod case;
pub mod contract;
pub mod observation;
pub mod step;
