mod direct;
mod operator;
mod pods;
mod staleness;
mod world;
