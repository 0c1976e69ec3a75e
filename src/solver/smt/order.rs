//! The variables that recent conflicts involve, the most involved first (VSIDS).

/// As a share of one bump. A variable with less is decided only if a demand calls for it.
const LEAST_ACTIVITY: f64 = 1e-4;
const ABSENT: u32 = u32::MAX;

#[derive(Default)]
pub struct Order {
    activity: Vec<f64>,
    heap: Vec<u32>,
    position: Vec<u32>,
    /// How much a bump has grown beyond 1, which stands in for decaying all the others.
    growth: f64,
}

impl Order {
    pub fn add_variable(&mut self) {
        self.activity.push(0.0);
        self.position.push(ABSENT);
    }

    fn is_active(&self, variable: usize) -> bool {
        self.activity[variable] > LEAST_ACTIVITY * (1.0 + self.growth)
    }

    /// As if a hundred conflicts had passed.
    pub fn cool(&mut self) {
        (0..100).for_each(|_| self.decay());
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
        self.growth = (1.0 + self.growth) / 0.93 - 1.0;
        if self.growth > 1e100 {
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

    /// Puts the variable where it belongs, starting from the top.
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
