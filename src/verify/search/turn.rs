//! A part of the effort, for work that the interpreter does and no solver's quota counts.

use crate::runtime::cost::price;
use crate::runtime::{Budget, ambient};

/// It ends once the budget has counted up to its end.
pub struct Turn<'a> {
    pub budget: &'a Budget,
    end: u64,
}

impl<'a> Turn<'a> {
    /// As many steps as the solver takes for this quota.
    pub fn of(budget: &'a Budget, quota: u64) -> Self {
        Turn { budget, end: budget.cost().total().saturating_add(quota.saturating_mul(price::SOLVER_UNIT)) }
    }

    pub fn lasts(&self) -> bool {
        ambient::check().is_ok() && self.budget.cost().total() < self.end
    }

    /// The steps that its budget has counted so far.
    pub fn spent(&self) -> u64 {
        self.budget.cost().total()
    }

    pub fn quota_left(&self) -> u64 {
        self.end.saturating_sub(self.budget.cost().total()) / price::SOLVER_UNIT
    }
}
