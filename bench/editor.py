"""Plays an editor against `bauml lsp`, and times how long the errors of an edit take to arrive."""

import json
import re
import subprocess
import time
from pathlib import Path
from typing import Any

#: Each mistake, as the pattern that it is made at and the text that replaces the match.
MISTAKES = {
    "an unknown name": (r"(?<=[a-z]\.)[a-z]\w+", r"\g<0>zz"),
    "a syntax error": (r"(?<=[a-z]\.)[a-z]\w+", r"\g<0> > )"),
}


class Editor:
    def __init__(self, bauml: Path, model: Path) -> None:
        self.server = subprocess.Popen([bauml, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.uri, self.version = model.resolve().as_uri(), 0
        capabilities = {"window": {"workDoneProgress": True}}
        self.send(id=1, method="initialize", params={"rootUri": model.resolve().parent.as_uri(), "capabilities": capabilities})
        self.receive()
        self.send(method="initialized", params={})
        document = {"uri": self.uri, "languageId": "bauml", "version": 0, "text": model.read_text("utf-8")}
        self.send(method="textDocument/didOpen", params={"textDocument": document})

    def send(self, **message: Any) -> None:
        assert self.server.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def receive(self) -> Any:
        assert self.server.stdout
        header = self.server.stdout.readline()
        if not header:
            raise SystemExit("bauml lsp has ended")
        self.server.stdout.readline()
        return json.loads(self.server.stdout.read(int(header.split(b":")[1])))

    def edit(self, text: str) -> tuple[float, list[Any]]:
        """The seconds until the diagnostics of this text arrive, and those."""
        self.version += 1
        change = {"textDocument": {"uri": self.uri, "version": self.version}, "contentChanges": [{"text": text}]}
        start = time.monotonic()
        self.send(method="textDocument/didChange", params=change)
        while True:
            params = self.receive().get("params", {})
            if (params.get("uri"), params.get("version")) == (self.uri, self.version):
                return time.monotonic() - start, params["diagnostics"]

    def wait_for_check(self) -> None:
        while self.receive().get("params", {}).get("value", {}).get("kind") != "begin":
            pass

    def close(self) -> None:
        self.send(id=2, method="shutdown")
        self.send(method="exit")
        self.server.communicate()


def latencies(bauml: Path, model: Path, mistake: str, edits: int) -> list[float]:
    """Makes the mistake at places all over the model, each time while a check of the sound text is running."""
    text, (pattern, replacement) = model.read_text("utf-8"), MISTAKES[mistake]
    comments = [comment.span() for comment in re.finditer(r"--.*", text)]
    places = [place for place in re.finditer(pattern, text) if not any(a <= place.start() < b for a, b in comments)]
    editor, times = Editor(bauml, model), []
    for place in places[:: max(len(places) // edits, 1)][:edits]:
        editor.wait_for_check()
        seconds, diagnostics = editor.edit(text[: place.start()] + place.expand(replacement) + text[place.end() :])
        if [one["range"]["start"]["line"] for one in diagnostics] != [text.count("\n", 0, place.start())]:
            raise SystemExit(f"{model.name}: {mistake} at offset {place.start()} gave {diagnostics}")
        times.append(seconds)
        editor.edit(text)
    editor.close()
    return times
