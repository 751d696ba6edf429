//! What is wrong and which object is at fault, for gates and for validations made by hand.

mod blame;
mod by_hand;
mod cases;
mod mirroring;
