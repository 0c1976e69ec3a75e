//! `bauml lsp`, driven over its protocol as an editor would.
//!
//! Every text has CRLF line endings, and on each line a comment whose length differs in bytes, characters and UTF-16 units.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail as the test does")]

mod completion;
mod editor;
mod errors;
mod fixes;
mod navigation;
mod protocol;
mod rename;
mod verdicts;

const SHOP: &str = r#"
enum Größe { klein, groß }
const grenze : Integer = 10
class Käufer { name : String  def kaufkraft(n : Integer) : Integer = n }
artifact Order {
  größe : Größe
  "net total" : Integer
  constraint positive: "net total" >= 0
  state Offen
  state Paid { day : Date }
  initial -> Offen on Place
  Offen -> Paid on Pay when größe = Größe::klein
}
association Kauft { role käufer : Käufer [1]  role orders : Order [*] }
association class Loan { role lender : Käufer [*]  role lent : Order [*]  since : Date }
task note(k : Käufer, text : String) { post: k.name = text }
event Place(k : Käufer) : Order { post: result.käufer = k }
event Pay(o : Order)
event Greet(k : Käufer) {
  decision known
  start -> known
  known -> [k.loan->isEmpty()] note(k, 'grüß dich')
  note -> success
  known -> [else] fail
}
workflow Tag { action öffnen writes kasse  action zählen reads kasse  start -> öffnen -> zählen -> stop }
ltl zählt in Tag: F (fired(zählen) and written(kasse))
possible bezahlt(o : Order): on Pay(o) where o.oclIsTypeOf(Order::Paid) and o."net total" < grenze
expect reachable "transition:Offen.Pay.Paid"
expect reachable "executable:Greet.note"
"#;
