//! Which variable to decide next: the one most involved in recent conflicts (VSIDS).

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
        self.insert(self.activity.len() - 1);
    }

    pub fn insert(&mut self, variable: usize) {
        if self.position[variable] == ABSENT {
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
            self.activity.iter_mut().for_each(|activity| *activity *= 1e-100);
            self.growth = 0.0;
        }
    }

    pub fn pop(&mut self) -> Option<usize> {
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
