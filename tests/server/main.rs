//! Tests of the real binary, through its sockets. They need no other server.

#[path = "../support/mod.rs"]
mod support;

mod admin;
mod blocking;
mod collections;
mod connections;
mod keyspace;
mod ordering;
mod placement;
mod protocol;
mod pushes;
mod scripts;
mod shutdown;
mod transcripts;
