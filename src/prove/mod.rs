//! x
use crate::verify::*;
pub struct Prover;
impl Prover {
    pub fn new(_: &Study) -> Self {
        Prover
    }
    pub fn can_go_on(&self, _: usize) -> bool {
        false
    }
    pub fn turn(&mut self, _: &Turn, _: &Clock) -> Vec<(usize, Proof)> {
        Vec::new()
    }
    pub fn observe(&mut self, _: &crate::interpret::Run) {}
    pub fn open_step(&self, _: usize) -> Option<OpenStep> {
        None
    }
}
