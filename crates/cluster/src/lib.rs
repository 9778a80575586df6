//! Runs plans on several machines, with Ballista.
