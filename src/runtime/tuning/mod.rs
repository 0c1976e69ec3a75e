//! The switches and thresholds that steer the engines. [`table`] lists them all.
//!
//! They trade one kind of speed for another. No setting makes a verdict wrong, though some leave more checks
//! unknown. The settings in force belong to the thread, and [`super::threads`] passes them on.

mod table;

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::sync::Arc;

use bauml_lang::source::closest;
pub use table::{Technique, Threshold};

/// A value for each switch and threshold.
#[derive(Clone, Debug, Default)]
pub struct Tuning(Option<Arc<Values>>);

#[derive(Clone, Debug)]
struct Values {
    is_on: [bool; Technique::ALL.len()],
    thresholds: [usize; Threshold::ALL.len()],
}

/// One row of the table.
#[derive(Clone, Debug)]
pub struct Setting {
    /// As `--tune` takes it.
    pub name: &'static str,
    /// What it does, as a sentence.
    pub meaning: &'static str,
}

thread_local! {
    static CURRENT: RefCell<Tuning> = const { RefCell::new(Tuning(None)) };
}

impl Technique {
    pub(crate) fn is_on(self) -> bool {
        CURRENT.with_borrow(|tuning| tuning.0.as_ref().is_none_or(|values| values.is_on[self as usize]))
    }
}

impl Threshold {
    pub(crate) fn get(self) -> usize {
        let tuned = CURRENT.with_borrow(|tuning| Some(tuning.0.as_ref()?.thresholds[self as usize]));
        tuned.unwrap_or(self.default())
    }

    /// For a threshold that is a quota or a number of steps.
    pub(crate) fn amount(self) -> u64 {
        self.get() as u64
    }
}

impl Tuning {
    pub(crate) fn current() -> Tuning {
        CURRENT.with_borrow(Clone::clone)
    }

    /// Puts these settings in force while the work lasts.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(self.clone());
        let result = work();
        CURRENT.set(outer);
        result
    }

    /// Turns a technique on or off.
    pub fn switch(&mut self, technique: Technique, is_on: bool) {
        self.values().is_on[technique as usize] = is_on;
    }

    pub(crate) fn fix(&mut self, threshold: Threshold, value: usize) {
        self.values().thresholds[threshold as usize] = value;
    }

    /// Applies `NAME=on`, `NAME=off` or `NAME=NUMBER`. The error says what is wrong with it.
    pub fn set(&mut self, assignment: &str) -> Result<(), String> {
        let (name, value) = assignment.split_once('=').ok_or("write NAME=VALUE, such as deep-search=off")?;
        if let Some(&technique) = Technique::ALL.iter().find(|technique| technique.setting().name == name) {
            let is_on = ["off", "on"].iter().position(|&word| word == value);
            self.switch(technique, is_on.ok_or(format!("`{name}` is either on or off"))? == 1);
        } else if let Some(&threshold) = Threshold::ALL.iter().find(|known| known.setting().name == name) {
            let range: RangeInclusive<usize> = threshold.range();
            let number = value.parse().ok().filter(|number| range.contains(number));
            let expected = || format!("`{name}` is a number from {} to {}", range.start(), range.end());
            self.fix(threshold, number.ok_or_else(expected)?);
        } else {
            let switches = Technique::ALL.iter().map(|technique| technique.setting().name);
            let names = switches.chain(Threshold::ALL.iter().map(|threshold| threshold.setting().name));
            let hint = closest(name, names).map(|known| format!("; did you mean `{known}`?"));
            return Err(format!("there is no setting `{name}`{}", hint.unwrap_or_default()));
        }
        Ok(())
    }

    fn values(&mut self) -> &mut Values {
        let defaults = || Values {
            is_on: [true; Technique::ALL.len()],
            thresholds: std::array::from_fn(|at| Threshold::ALL[at].default()),
        };
        Arc::make_mut(self.0.get_or_insert_with(|| Arc::new(defaults())))
    }
}
