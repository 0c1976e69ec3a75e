"""Lets `bauml test` drive the bank: one JSON request a line in, one JSON answer a line out."""

import json
import sqlite3
import sys
from collections.abc import Callable
from typing import Any

from bank import Bank, Refused

EVENTS: dict[str, Callable[..., bool | None]] = {
    "OpenAccount": Bank.open_account,
    "CloseAccount": Bank.close_account,
    "SetOverdraft": Bank.set_overdraft,
    "Freeze": Bank.freeze,
    "Unfreeze": Bank.unfreeze,
    "PayIn": Bank.pay_in,
    "Withdraw": Bank.withdraw,
    "Transfer": Bank.transfer,
    "Authorise": Bank.authorise,
    "Capture": Bank.capture,
    "Expire": Bank.expire,
}

# Each query gives its columns the names that the model has for them.
TABLES = {
    "Bank": "SELECT net_deposits AS netDeposits FROM bank",
    "Account": """SELECT id AS _id, status AS _class, holder, iban, balance, overdraft, case_number AS caseNumber
                  FROM account""",
    "CardPayment": "SELECT id AS _id, status AS _class, account, amount FROM card_payment",
}

for line in sys.stdin:
    request = json.loads(line)
    answer: dict[str, Any]
    if "reset" in request:
        bank = Bank()
        customers = request["reset"]["Customer"]
        answer = {"ids": {row["_id"]: bank.add_customer(row["id"], row["identityChecked"]) for row in customers}}
        bank.db.commit()
    else:
        try:
            with bank.db:  # One transaction, which an exception rolls back.
                result = EVENTS[request["event"]](bank, *request["args"].values())
            answer = {"outcome": "committed", "tag": "fail" if result is False else "success"}
        except (Refused, sqlite3.IntegrityError) as error:
            answer = {"outcome": "refused", "message": str(error)}
    answer["state"] = {name: [dict(row) for row in bank.db.execute(query)] for name, query in TABLES.items()}
    print(json.dumps(answer), flush=True)
