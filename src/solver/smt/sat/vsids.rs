//! VSIDS, the decision heuristic of Chaff and MiniSat: decide first the variables that took part in recent
//! conflicts.
//!
//! Each conflict *bumps* the activity of its variables, and all activities decay. Unlike in MiniSat, a variable
//! whose activity has faded is not offered at all, and is assigned only if [relevancy](super::relevancy) calls for
//! it.

/// The activity, as a share of one bump, below which a variable is no longer offered.
const LEAST_ACTIVITY: f64 = 1e-4;
/// The share of its activity that a variable keeps at each conflict. One bump fades in about 130 conflicts.
const DECAY: f64 = 0.93;
/// The conflicts' worth of decay between two questions, so that the last one's variables soon fade.
const COOLING_CONFLICTS: usize = 100;
/// Activities are scaled down from here, well before a float overflows.
const RESCALE_FROM: f64 = 1e100;
/// The position of a variable that is not in the heap.
const ABSENT: u32 = u32::MAX;

#[derive(Default)]
pub struct Vsids {
    activity: Vec<f64>,
    /// A binary heap of variables, the most active on top.
    heap: Vec<u32>,
    /// By variable, its place in the heap.
    position: Vec<u32>,
    /// A bump adds `1 + growth`. Letting bumps grow has the effect of decay, without touching every variable.
    growth: f64,
}

impl Vsids {
    pub fn add_variable(&mut self) {
        self.activity.push(0.0);
        self.position.push(ABSENT);
    }

    fn is_active(&self, variable: usize) -> bool {
        self.activity[variable] > LEAST_ACTIVITY * (1.0 + self.growth)
    }

    /// Lets all activities decay, as if many conflicts had passed.
    pub fn cool(&mut self) {
        (0..COOLING_CONFLICTS).for_each(|_| self.decay());
    }

    pub fn insert(&mut self, variable: usize) {
        if self.position[variable] == ABSENT && self.is_active(variable) {
            self.heap.push(variable as u32);
            self.raise(self.heap.len() - 1);
        }
    }

    pub fn bump(&mut self, variable: usize) {
        self.activity[variable] += 1.0 + self.growth;
        if self.position[variable] != ABSENT {
            self.raise(self.position[variable] as usize);
        }
    }

    pub fn decay(&mut self) {
        self.growth = (1.0 + self.growth) / DECAY - 1.0;
        if self.growth > RESCALE_FROM {
            self.activity.iter_mut().for_each(|activity| *activity /= self.growth);
            self.growth = 0.0;
        }
    }

    pub fn pop_active(&mut self) -> Option<usize> {
        self.heap.first().filter(|&&top| self.is_active(top as usize))?;
        let last = self.heap.pop()?;
        let top = self.heap.first().copied().unwrap_or(last);
        if top != last {
            self.sink(last);
        }
        self.position[top as usize] = ABSENT;
        Some(top as usize)
    }

    fn before(&self, a: u32, b: u32) -> bool {
        self.activity[a as usize] > self.activity[b as usize]
    }

    fn place(&mut self, variable: u32, at: usize) {
        self.heap[at] = variable;
        self.position[variable as usize] = at as u32;
    }

    fn raise(&mut self, mut at: usize) {
        let variable = self.heap[at];
        while at > 0 && self.before(variable, self.heap[(at - 1) / 2]) {
            self.place(self.heap[(at - 1) / 2], at);
            at = (at - 1) / 2;
        }
        self.place(variable, at);
    }

    /// Puts the variable in place of the top, and moves it down to where it belongs.
    fn sink(&mut self, variable: u32) {
        let mut at = 0;
        while 2 * at + 1 < self.heap.len() {
            let left = 2 * at + 1;
            let child = left
                + usize::from(
                    left + 1 < self.heap.len() && self.before(self.heap[left + 1], self.heap[left]),
                );
            if !self.before(self.heap[child], variable) {
                break;
            }
            self.place(self.heap[child], at);
            at = child;
        }
        self.place(variable, at);
    }
}
