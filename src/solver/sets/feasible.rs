//! Which paths of a diagram have a point on them, and a plain point of a set. The SMT core decides.

use ahash::AHashMap;
use petgraph::unionfind::UnionFind;

use super::omega::Omega;
use super::{Affine, Cut, FormId, Node, Set, Sets, Variable};
use crate::runtime::cost::price;
use crate::runtime::{Budget, Fault, Stop, stack};
use crate::solver::datalog::Number;
use crate::solver::smt::{Column, Core, Outcome, add};

/// Branch and bound need not end on unbounded integers, so one question gets this much of a solver's quota.
const QUOTA: u64 = 200;
/// The Omega test then gets this much. It ends, but may take exponential time.
const OMEGA_QUOTA: u64 = 50_000;

/// A form, and the cuts between which its value lies.
pub(super) type Interval = (FormId, [Option<Cut>; 2]);

/// A term that is negative, or with `true` not positive.
pub type Constraint = (Affine, bool);

/// A point that meets all the constraints, by the variables in them. `is_whole` says which are integers.
fn solve(
    constraints: &[Constraint],
    is_whole: impl Fn(Variable) -> bool,
    budget: &Budget,
) -> Result<Option<AHashMap<Variable, Number>>, Stop> {
    budget.count(price::SMALL_SOLVER * constraints.len() as u64);
    let (mut core, mut columns, mut assumptions) =
        (Core::default(), AHashMap::<_, Column>::new(), Vec::new());
    for (term, or_zero) in constraints {
        let column = |(variable, factor): &(Variable, Number)| {
            (*columns.entry(*variable).or_insert_with(|| core.column(is_whole(*variable))), factor.clone())
        };
        let mut sum: Vec<_> = term.sum.iter().map(column).collect();
        sum.sort();
        assumptions.push(match or_zero {
            _ if sum.is_empty() && (term.constant.is_negative() || (*or_zero && term.constant.is_zero())) => {
                continue;
            }
            _ if sum.is_empty() => return Ok(None),
            true => core.at_most(&sum, &-&term.constant),
            false => !core.at_most(&add(&[], &Number::MINUS_ONE, &sum, |_, _| {}), &term.constant),
        });
    }
    match core.solve(&assumptions, &mut budget.with_quota(QUOTA)) {
        Ok(Outcome::Sat) => {
            Ok(Some(columns.into_iter().map(|(variable, column)| (variable, core.number(column))).collect()))
        }
        Ok(Outcome::Unsat(_)) => Ok(None),
        Err(Stop::Quota | Stop::Incomplete) => {
            let point =
                Omega { is_whole: &is_whole, budget: budget.with_quota(OMEGA_QUOTA) }.point(constraints);
            point.map_err(|stop| if stop == Stop::Quota { Stop::Incomplete } else { stop })
        }
        Err(stop) => Err(stop),
    }
}

/// Whether some rationals meet all the constraints.
pub fn is_satisfiable(constraints: &[Constraint], budget: &Budget) -> Result<bool, Stop> {
    solve(constraints, |_| false, budget).map(|point| point.is_some())
}

fn interval(node: &Node, child: usize) -> Interval {
    (node.form, [child.checked_sub(1), Some(child)].map(|at| node.cuts.get(at?).cloned()))
}

/// The variables of one diagram that its forms tie together. Only intervals within one cluster can contradict.
struct Clusters {
    /// For each variable that is tied to something, the last variable of its cluster.
    last: AHashMap<Variable, Variable>,
    known: AHashMap<(Set, Vec<Interval>), Set>,
}

impl Sets {
    fn solve(&self, path: &[Interval]) -> Result<Option<AHashMap<Variable, Number>>, Stop> {
        let mut constraints = Vec::new();
        for (position, (form, [lower, upper])) in path.iter().enumerate() {
            let mut term = self.forms[*form].term.clone();
            if self.forms[*form].is_fraction {
                term = term.minus(&Affine::variable(self.is_whole.len() + position));
                constraints.extend([
                    (term.times(&Number::MINUS_ONE), true),
                    (term.minus(&Number::ONE.into()), false),
                ]);
            }
            constraints
                .extend(lower.clone().map(|(number, below)| (Affine::from(number).minus(&term), !below)));
            constraints.extend(upper.clone().map(|(number, below)| (term.minus(&number.into()), below)));
        }
        solve(
            &constraints,
            |variable| self.is_whole.get(variable).is_none_or(|&is_whole| is_whole),
            &self.budget,
        )
    }

    /// The same set, in a diagram with a point on every path. So an empty set becomes [`Set::NONE`].
    pub fn prune(&mut self, set: Set) -> Result<Set, Stop> {
        if self.is_simple(set) {
            return Ok(set);
        } else if let Some(&known) = self.pruned.get(&set) {
            return Ok(known);
        }
        let (nodes, variables) = (self.nodes_of(set), self.support(set));
        let position = |variable| variables.partition_point(|&other| other < variable);
        let (mut ties, mut is_tied) = (UnionFind::new(variables.len()), vec![false; variables.len()]);
        for form in nodes.iter().map(|node| &self.forms[node.form]).filter(|form| !form.is_simple()) {
            for at in form.variables().map(position) {
                ties.union(at, position(form.term.sum[0].0));
                is_tied[at] = true;
            }
        }
        let last_of: AHashMap<_, _> =
            variables.iter().enumerate().map(|(at, &variable)| (ties.find(at), variable)).collect();
        let tied = (0..variables.len()).filter(|&at| is_tied[at]);
        let last = tied.map(|at| (variables[at], last_of[&ties.find(at)])).collect();
        let result = self.prune_under(set, &[], &mut Clusters { last, known: AHashMap::new() })?;
        self.pruned.extend([(set, result), (result, result)]);
        Ok(result)
    }

    /// `path` has a point on it.
    fn prune_under(&mut self, set: Set, path: &[Interval], clusters: &mut Clusters) -> Result<Set, Stop> {
        // A simple form comes before every form that could bound its variable, so it has all its intervals.
        let Some(node) = self.top(set).filter(|node| !node.is_simple) else { return Ok(set) };
        let cluster = |form: FormId| clusters.last.get(&self.forms[form].term.sum[0].0).copied();
        let (own, here) = (cluster(node.form), self.level(node.form).0);
        let mut path: Vec<_> = path.iter().filter(|step| cluster(step.0) >= here).cloned().collect();
        let related: Vec<_> = path.iter().filter(|step| cluster(step.0) == own).cloned().collect();
        if let Some(&known) = clusters.known.get(&(set, path.clone())) {
            return Ok(known);
        }
        let (mut cuts, mut children) = (Vec::new(), Vec::new());
        for (at, &child) in node.children.iter().enumerate() {
            let step = interval(&node, at);
            if self.forms[node.form].is_simple()
                || self.has_point([&related[..], std::slice::from_ref(&step)].concat())?
            {
                // An interval with no point goes to a neighbour.
                cuts.extend(step.1[0].clone().filter(|_| !children.is_empty()));
                path.push(step);
                children.push(stack::deep(|| self.prune_under(child, &path, clusters))?);
                path.pop();
            }
        }
        if children.is_empty() {
            return Err(self.budget.report(Fault::SolverState));
        }
        let result = self.node(node.form, &cuts, &children)?;
        clusters.known.insert((set, path), result);
        Ok(result)
    }

    fn has_point(&mut self, path: Vec<Interval>) -> Result<bool, Stop> {
        if let Some(&known) = self.paths.get(&path) {
            return Ok(known);
        }
        let has_point = self.solve(&path)?.is_some();
        self.budget.check_holding(super::BYTES_PER_ENTRY * path.len() * self.paths.len())?;
        self.paths.insert(path, has_point);
        Ok(has_point)
    }

    /// The set with one variable's value filled in, pruned.
    pub fn given(&mut self, set: Set, variable: Variable, value: &Number) -> Result<Set, Stop> {
        let set = self.substitute(set, &|other| (other == variable).then(|| value.clone().into()))?;
        self.prune(set)
    }

    /// A point of a set that is pruned and not empty, by the variables that it needs. Each has the value that it
    /// `wishes` for if it can, and otherwise one that is easy to read.
    pub fn point(
        &mut self,
        mut set: Set,
        wishes: impl Fn(Variable) -> Number,
    ) -> Result<Vec<(Variable, Number)>, Stop> {
        let mut point = Vec::new();
        for variable in self.support(set) {
            let wish = wishes(variable);
            let mut found =
                Some((self.given(set, variable, &wish)?, wish)).filter(|(rest, _)| *rest != Set::NONE);
            if found.is_none() {
                for value in self.candidates(set, variable)? {
                    found = Some((self.given(set, variable, &value)?, value))
                        .filter(|(rest, _)| *rest != Set::NONE);
                    if found.is_some() {
                        break;
                    }
                }
            }
            let (rest, value) = found.ok_or(Stop::Fault(Fault::SolverState))?;
            point.push((variable, value));
            set = rest;
        }
        Ok(point)
    }

    /// Values to try, the plainest first. One of them is that of a point of the set.
    fn candidates(&self, set: Set, variable: Variable) -> Result<Vec<Number>, Stop> {
        let (mut path, mut rest) = (Vec::new(), set);
        while let Some(node) = self.top(rest) {
            let at = node.children.iter().position(|&child| child != Set::NONE).unwrap_or(0);
            path.push(interval(&node, at));
            rest = node.children[at];
        }
        let mut marks = vec![Number::ZERO];
        marks.extend(self.solve(&path)?.and_then(|mut point| point.remove(&variable)));
        let own = Affine::variable(variable);
        for node in self.nodes_of(set).iter().filter(|node| self.forms[node.form].term == own) {
            marks.extend(node.cuts.iter().map(|cut| cut.0.clone()));
        }
        marks.sort();
        marks.dedup();
        let middles = marks.windows(2).map(|pair| (&pair[0] + &pair[1]).over(&2.into()));
        let near = marks
            .iter()
            .flat_map(|mark| [mark.clone(), &mark.floor() + &Number::ONE, &mark.ceil() - &Number::ONE]);
        let mut values: Vec<_> =
            near.chain(middles).filter(|value| value.is_integer() || !self.is_whole[variable]).collect();
        values.sort_by_cached_key(|value| {
            (value.to_rational().denom().clone(), value.is_negative(), value.abs())
        });
        values.dedup();
        Ok(values)
    }
}
