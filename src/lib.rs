//! A dead ringer for Redis. `docs/architecture.md` shows the way of a request.
//!
//! Each module uses only those listed before it.

pub mod resp;

pub mod config;

pub mod types;

pub mod keyspace;

pub mod client;

pub mod hub;

pub mod commands;

pub mod script;

pub mod engine;

pub mod net;

pub mod admin;

pub mod server;
