mod direct;
mod isolation;
mod operator;
mod pods;
mod revisions;
mod staleness;
mod world;
