"""Models of any size whose verdicts are known by construction.

Each BAUML model has two queries, and both pass: `goal` needs a witness, and `safe` needs a proof.
"""

from collections.abc import Callable
from dataclasses import dataclass


def action(name: str, parameter: str, contract: str, result: str = "") -> str:
    """An event that calls one task, with at most one parameter."""
    task, argument = name.lower(), parameter.partition(" ")[0]
    return (
        f"task {task}({parameter}){result and ' : ' + result} {{ {contract} }}\n"
        f"event {name}({parameter}) {{ start -> {task}({argument}) -> success }}\n"
    )


def creation(name: str, result: str) -> str:
    return action(name, "", "post: result.oclIsNew()", result)


def chain(n: int) -> str:
    """One lifecycle of n states in a row."""
    states = "".join(f"  state S{i}\n" for i in range(1, n + 1))
    transitions = "".join(f"  S{i} -> S{i + 1} on Step{i}\n" for i in range(1, n))
    steps = "".join(action(f"Step{i}", "x : Item", f"post: x.oclIsTypeOf(S{i + 1})") for i in range(1, n))
    return (
        f"artifact Item {{\n{states}  initial -> S1 on Create\n{transitions}}}\n{creation('Create', 'S1')}{steps}"
        f"possible goal: S{n}.allInstances()->notEmpty()\n"
        f"never safe(x : Item): x.oclIsTypeOf(S{n}) then not x.oclIsTypeOf(S{n})\n"
    )


def crowd(n: int) -> str:
    """Three events that need n objects."""
    willing = "Person.allInstances()->select(x | x.willing)"
    return (
        "class Person { key id : Integer  willing : Boolean }\n"
        "artifact Petition {\n  state Open\n  state Filed\n"
        "  initial -> Open on Launch\n  Open -> Open on Canvass\n  Open -> Filed on File\n}\n"
        "association Signs { role petitions : Petition [*]  role signers : Person [*] }\n"
        + creation("Launch", "Open")
        + action("Canvass", "p : Petition", f"post: p.signers->includesAll({willing})")
        + action("File", "p : Petition", f"pre: p.signers->size() >= {n}  post: p.oclIsTypeOf(Filed)")
        + "possible goal: Filed.allInstances()->notEmpty()\n"
        + f"never safe(p : Filed): p.signers->size() < {n}\n"
    )


def wide(n: int) -> str:
    """n unrelated artifacts, of which the queries mention one."""
    documents = (
        f"artifact Doc{i} {{\n  key id : Integer\n  pages : Integer\n"
        f"  state Draft{i}\n  state Checked{i}\n  state Signed{i}\n  initial -> Draft{i} on Write{i}\n"
        f"  Draft{i} -> Checked{i} on Check{i} when self.pages > 0\n  Checked{i} -> Signed{i} on Sign{i}\n}}\n"
        + creation(f"Write{i}", f"Draft{i}")
        + action(f"Check{i}", f"d : Doc{i}", f"post: d.oclIsTypeOf(Checked{i})")
        + action(f"Sign{i}", f"d : Doc{i}", f"post: d.oclIsTypeOf(Signed{i})")
        for i in range(1, n + 1)
    )
    queries = f"possible goal: Signed{n}.allInstances()->size() = 2\nnever safe(d : Signed{n}): d.pages <= 0\n"
    return "".join(documents) + queries


def counter(n: int) -> str:
    """A goal that is n increments away."""
    return (
        "class Counter { value : Integer }\ninitially Counter.allInstances()->forAll(c | c.value = 0)\n"
        + action("Increment", "c : Counter", f"pre: c.value <> {n}  post: c.value = c.value@pre + 1")
        + f"possible goal(c : Counter): c.value = {n}\nnever safe(c : Counter): c.value > {n}\n"
    )


def relay(n: int) -> str:
    """n artifacts that hand work on. The proof needs a lemma for each."""
    stamped = "result.oclIsNew() and result.stamps"
    legs = (
        f"artifact Leg{i} {{\n  stamps : Integer\n  state Holding{i}\n  state Handed{i}\n"
        f"  initial -> Holding{i} on Hand{i - 1}\n  Holding{i} -> Handed{i} on Hand{i}\n}}\n"
        + action(
            f"Hand{i}",
            f"x : Leg{i}",
            f"post: x.oclIsTypeOf(Handed{i})  post: {stamped} = x.stamps + 1",
            f"Holding{i + 1}" if i < n else "Receipt",
        )
        for i in range(1, n + 1)
    )
    return (
        "class Receipt { stamps : Integer }\n"
        + action("Hand0", "k : Integer", f"pre: k >= 0  post: {stamped} = k", "Holding1")
        + "".join(legs)
        + f"possible goal: Receipt.allInstances()->notEmpty()\nalways safe(r : Receipt): r.stamps >= {n}\n"
    )


def pigeon(n: int) -> str:
    """n objects fit into n slots, and one more does not."""
    return (
        f"class Hole {{ key number : Integer  constraint numbered: number >= 1 and number <= {n} }}\n"
        "class Pigeon\nassociation Nests { role pigeon : Pigeon [0..1]  role hole : Hole [1] }\n"
        + action("Land", "h : Hole", "post: result.oclIsNew() and result.hole = h", "Pigeon")
        + f"possible goal: Pigeon.allInstances()->size() = {n}\n"
        + f"never safe: Pigeon.allInstances()->size() >= {n + 1}\n"
    )


@dataclass(frozen=True)
class Family:
    model: Callable[[int], str]
    #: A size that the bounded checker manages, and the size that bauml is held to.
    small: int
    large: int
    #: The least objects and events with which the bounded checker finds the witness.
    bounds: Callable[[int], tuple[int, int]]


FAMILIES = {
    "chain": Family(chain, 40, 320, lambda n: (1, n)),
    "crowd": Family(crowd, 80, 1280, lambda n: (n, 3)),
    "wide": Family(wide, 20, 320, lambda n: (2, 6)),
    "counter": Family(counter, 160, 2560, lambda n: (1, n)),
    "relay": Family(relay, 20, 320, lambda n: (1, n + 1)),
    "pigeon": Family(pigeon, 6, 50, lambda n: (n, n)),
}


def fork_join(branches: int, length: int = 5) -> str:
    """A sound workflow net in LoLA's format: parallel branches of tasks, from `begin` to `done`."""
    lanes = [[f"p{branch}_{step}" for step in range(length + 1)] for branch in range(branches)]
    transitions = [("fork", ["begin"], [lane[0] for lane in lanes]), ("join", [lane[-1] for lane in lanes], ["done"])]
    transitions += [(f"t{lane[step]}", [lane[step]], [lane[step + 1]]) for lane in lanes for step in range(length)]

    def arcs(places: list[str]) -> str:
        return ", ".join(f"{place}:1" for place in places)

    head = f"PLACE begin, done, {', '.join(place for lane in lanes for place in lane)};\nMARKING begin:1;\n"
    return head + "".join(f"TRANSITION {name} CONSUME {arcs(a)}; PRODUCE {arcs(b)};\n" for name, a, b in transitions)
