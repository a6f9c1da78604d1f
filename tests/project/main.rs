//! Tests that hold the source and the docs to each other. They start no server.

mod compatibility;
mod configuration;
mod layers;
