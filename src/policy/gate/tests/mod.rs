mod direct;
mod operator;
mod world;
