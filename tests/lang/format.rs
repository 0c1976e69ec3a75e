//! The formatter: on models with any white space and comments, it is idempotent and keeps the model and the comments.

use bauml_lang::parse::lexer;
use bauml_lang::{format, load_text};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

/// It has each construct, and the pairs of tokens that would fuse if a space were dropped.
const TIDY: &str = r#"-- A shop.
model "The shop"

enum Size { small, large }
const cap : Integer = 2 * -3 - -1 div - -2
const open : Boolean
clock today : Date
def half(n : Integer) : Real = n / 2

abstract class Thing { key id : Integer  size : Size [0..1] = Size::small }
class Box extends Thing {
  width    : Integer  -- in millimetres
  key code : String
  /* derived */
  def sides : Set(Integer) = Set{1..width, 7}->select(n | not (n > 2))
  constraint fits: let w : Integer = width in if w > 0 then Tuple{a = w}.a < 9 else true endif
}

artifact Order {
  state New
  end state Shipped { day : Date }

  initial -> New     on Place
  New, Shipped -> final on Drop, Lose [fail]
  New     -> Shipped on Ship [success]
    when self.boxes->iterate(b; sum : Integer = 0 | sum + b.width) > 0
}
association Holds {
  role order : Order::New [0..1]
  role boxes : Box        [1..*]
}

task ship(o : Order, n : Integer) : Integer {
  pre:  n > 0
  post: o.oclIsTypeOf(Shipped) and result = o.oclAsType@pre(New).boxes@pre->size()
}
event Place(b : Box) : Order { post: result.boxes->includes(b) }
event Drop(o : Order)
event Lose(o : Order) {}
event Ship(o : Order) {
  decision d
  start -> d -> [(open)] first: k = ship(o, _) -> success
  d -> [else] fail
}

never twice(o : Order):
  on Ship(o) [success] then next on Ship(o), Drop(_) where today > today@pre without Lose
always possible gone(o : New) from (o.boxes->notEmpty()): next on Drop(o)
expect reachable "live:Box"

workflow Day { decision d  action pack reads a, b writes c  start -> pack -> d -> [again reads c] stop }
ctl ends in Day: AG (fired(pack) implies A[true U finished])
"#;

const MODELS: [&str; 5] = [
    TIDY,
    include_str!("../../examples/bicing.bauml"),
    include_str!("../../examples/payments.bauml"),
    include_str!("../../examples/order-to-cash.bauml"),
    include_str!("../../examples/workflows/damage.bauml"),
];

/// The checked model, without the places in the text.
fn meaning(text: &str) -> String {
    let loaded = load_text(text);
    let model = format!("{:?}", loaded.model.unwrap_or_else(|| panic!("{:?} in\n{text}", loaded.errors)));
    model
        .split("Span {")
        .enumerate()
        .map(|(at, part)| if at == 0 { part } else { part.split_once('}').unwrap().1 })
        .collect()
}

/// The model's tokens with other white space between them, and the comments that were put there.
fn scrambled(model: &str, seed: u64) -> (String, Vec<String>) {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut text, mut comments, rarity) = (String::new(), Vec::new(), [3, 20, 400][random.usize(..3)]);
    let mut gap = |text: &mut String| {
        *text += " ";
        while random.usize(..rarity) == 0 {
            let number = comments.len();
            let comment = match random.usize(..8) {
                0 => format!("-- é {number} {{ /* '"),
                1 => format!("// {number}"),
                2 => format!("/* {number} -- */"),
                3 => format!("/* {number}\n   more */"),
                blank => {
                    *text += ["\n", "\n\n\n", "\t", "\n      "][blank - 4];
                    continue;
                }
            };
            *text += &comment;
            *text += if comment.ends_with("*/") { "" } else { "\n" };
            comments.push(comment);
        }
    };
    for (_, span) in lexer::tokens(model, 0) {
        gap(&mut text);
        text += &model[span.start..span.end];
    }
    gap(&mut text);
    (text, comments)
}

#[test]
fn it_is_idempotent_and_keeps_the_model_and_every_comment() {
    let meanings = MODELS.map(meaning);
    let config = Config { cases: 150, failure_persistence: None, max_shrink_iters: 0, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let outcome =
        runner.run(&(prop_oneof![3 => Just(0), 1 => 0..MODELS.len()], any::<u64>()), |(which, seed)| {
            let (text, comments) = scrambled(MODELS[which], seed);
            let once = format(&text).unwrap();
            let twice = format(&once).unwrap();
            let difference = once.lines().zip(twice.lines()).find(|(a, b)| a != b);
            prop_assert!(once == twice, "{difference:?}");
            prop_assert!(meaning(&once) == meanings[which], "{once}");
            let mut rest = once.as_str();
            for comment in comments {
                let found = rest.split_once(&comment);
                prop_assert!(found.is_some(), "{comment} is lost");
                rest = found.unwrap().1;
            }
            Ok(())
        });
    outcome.unwrap();
}

#[test]
fn the_standard_layout_is_restored() {
    let squeezed: String =
        TIDY.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + " \n").collect();
    assert_eq!(format(&squeezed).unwrap(), TIDY);
    assert_eq!(
        format("class A{n:Integer\nconstraint c:n>0}class B").unwrap(),
        "class A {\n  n : Integer\n  constraint c: n > 0\n}\nclass B\n"
    );
    assert_eq!(format(" \n\n").unwrap(), "");
}

#[test]
fn a_long_line_is_broken_at_its_loosest_operator() {
    let part = "(aaaaaaaaaaaaaaaaaaaaaaaa or bbbbbbbbbbbbbbbbbbbbbbbb)";
    let formatted = format(&format!("always q: {part} and {part} and {part}")).unwrap();
    assert_eq!(formatted, format!("always q:\n  {part}\n  and {part}\n  and {part}\n"));
}

#[test]
fn a_byte_order_mark_and_line_endings_stay() {
    let windows = format!("\u{feff}{}", TIDY.replace('\n', "\r\n"));
    assert_eq!(format(&windows).unwrap(), windows);
}

#[test]
fn the_examples_in_short_form_are_formatted() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    for fixed in folder.read_dir().unwrap().map(|entry| entry.unwrap().path().display().to_string()) {
        for path in fixed
            .strip_suffix("-fixed.bauml")
            .map(|stem| [format!("{stem}.bauml"), fixed.clone()])
            .into_iter()
            .flatten()
        {
            let text = std::fs::read_to_string(&path).unwrap();
            assert!(format(&text).unwrap() == text, "run `bauml fmt {path}`");
        }
    }
}
