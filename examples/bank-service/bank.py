"""A small bank on SQLite, built to the design in bank-fixed.bauml. It knows nothing of bauml.

Money is in cents. An operation that is not allowed raises `Refused` or `sqlite3.IntegrityError`, and its caller
rolls the transaction back.
"""

import sqlite3

SCHEMA = """
CREATE TABLE bank (id INTEGER PRIMARY KEY, net_deposits INTEGER NOT NULL);
CREATE TABLE customer (id INTEGER PRIMARY KEY, number INTEGER NOT NULL UNIQUE, identity_checked INTEGER NOT NULL);
CREATE TABLE account (
    id          INTEGER PRIMARY KEY,
    holder      INTEGER NOT NULL REFERENCES customer,
    iban        TEXT NOT NULL UNIQUE,
    status      TEXT NOT NULL DEFAULT 'Active',
    balance     INTEGER NOT NULL DEFAULT 0,
    overdraft   INTEGER NOT NULL DEFAULT 0 CHECK (overdraft BETWEEN 0 AND 200000),
    case_number INTEGER
);
CREATE TABLE card_payment (
    id      INTEGER PRIMARY KEY,
    account INTEGER NOT NULL REFERENCES account,
    status  TEXT NOT NULL DEFAULT 'Authorised',
    amount  INTEGER NOT NULL CHECK (amount > 0)
);
"""


class Refused(Exception):
    """The operation is not allowed."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Refused(complaint)


class Bank:
    """The operations that take money out give False if the funds do not suffice."""

    def __init__(self, path: str = ":memory:") -> None:
        self.db = sqlite3.connect(path)
        self.db.row_factory = sqlite3.Row
        self.db.executescript(SCHEMA)
        self.db.execute("INSERT INTO bank VALUES (1, 0)")

    def add_customer(self, number: int, identity_checked: bool) -> int | None:
        return self.db.execute("INSERT INTO customer VALUES (NULL, ?, ?)", (number, identity_checked)).lastrowid

    def open_account(self, customer: int, iban: str) -> None:
        (checked,) = self.db.execute("SELECT identity_checked FROM customer WHERE id = ?", (customer,)).fetchone()
        require(checked, "the customer's identity is not checked")
        self.db.execute("INSERT INTO account (holder, iban) VALUES (?, ?)", (customer, iban))

    def close_account(self, account: int) -> None:
        require(self._account(account, "Active")["balance"] == 0, "the account is not empty")
        require(self._set_aside(account) == 0, "a card payment is pending")
        self.db.execute("UPDATE account SET status = 'Closed' WHERE id = ?", (account,))

    def set_overdraft(self, account: int, limit: int) -> None:
        balance = self._account(account, "Active")["balance"]
        require(balance - self._set_aside(account) + limit >= 0, "more than that is in use")
        self.db.execute("UPDATE account SET overdraft = ? WHERE id = ?", (limit, account))

    def freeze(self, account: int) -> None:
        self._account(account, "Active")
        (case,) = self.db.execute("SELECT coalesce(max(case_number), 5000) + 1 FROM account").fetchone()
        self.db.execute("UPDATE account SET status = 'Frozen', case_number = ? WHERE id = ?", (case, account))

    def unfreeze(self, account: int) -> None:
        self._account(account, "Frozen")
        self.db.execute("UPDATE account SET status = 'Active', case_number = NULL WHERE id = ?", (account,))

    def pay_in(self, account: int, cents: int) -> None:
        self._account(account, "Active", "Frozen")
        require(cents > 0, "the amount must be positive")
        self._book_cash(account, cents)

    def withdraw(self, account: int, cents: int) -> bool:
        if not self._covers(account, cents):
            return False
        require(cents > 0, "the amount must be positive")
        self._book_cash(account, -cents)
        return True

    def transfer(self, payer: int, payee: int, cents: int) -> bool:
        self._account(payee, "Active", "Frozen")
        if not self._covers(payer, cents):
            return False
        require(cents > 0, "the amount must be positive")
        self._book(payer, -cents)
        self._book(payee, cents)
        return True

    def authorise(self, account: int, cents: int) -> bool:
        if not self._covers(account, cents):
            return False
        self.db.execute("INSERT INTO card_payment (account, amount) VALUES (?, ?)", (account, cents))
        return True

    def capture(self, payment: int) -> None:
        row = self._pending_payment(payment)
        self.db.execute("UPDATE card_payment SET status = 'Captured' WHERE id = ?", (payment,))
        self._book_cash(row["account"], -row["amount"])

    def expire(self, payment: int) -> None:
        self._pending_payment(payment)
        self.db.execute("DELETE FROM card_payment WHERE id = ?", (payment,))

    def _account(self, account: int, *statuses: str) -> sqlite3.Row:
        row: sqlite3.Row = self.db.execute("SELECT * FROM account WHERE id = ?", (account,)).fetchone()
        require(row["status"] in statuses, f"the account is {row['status']}")
        return row

    def _pending_payment(self, payment: int) -> sqlite3.Row:
        row: sqlite3.Row = self.db.execute("SELECT * FROM card_payment WHERE id = ?", (payment,)).fetchone()
        require(row["status"] == "Authorised", "the payment is not pending")
        return row

    def _set_aside(self, account: int) -> int:
        query = "SELECT amount FROM card_payment WHERE account = ? AND status = 'Authorised'"
        return sum(amount for (amount,) in self.db.execute(query, (account,)))

    def _covers(self, account: int, cents: int) -> bool:
        row = self._account(account, "Active")
        spendable: int = row["balance"] + row["overdraft"] - self._set_aside(account)
        return cents <= spendable

    def _book(self, account: int, cents: int) -> None:
        self.db.execute("UPDATE account SET balance = balance + ? WHERE id = ?", (cents, account))

    def _book_cash(self, account: int, cents: int) -> None:
        """Books money that enters or leaves the bank."""
        self._book(account, cents)
        self.db.execute("UPDATE bank SET net_deposits = net_deposits + ?", (cents,))
