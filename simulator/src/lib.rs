//! A simulated Zaparoo Core with scriptable faults.
