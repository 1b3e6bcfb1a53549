"""What someone with the user's own shell could do to a study."""

import json
import shutil

from ares_core.canonical import sha256


def rewrite(root, change):
    """Pass the ledger's lines through `change`, and give the result a sound chain and head."""
    ledger = root / "ledger.jsonl"
    lines = change([json.loads(line) for line in ledger.read_text().splitlines()])
    lines[-1].pop("more", None)
    link, content = sha256(b""), ""
    for line in lines:
        del line["hash"]
        body = json.dumps(line, separators=(",", ":"))[:-1]
        link = sha256(link + body)
        content += f'{body},"hash":"{link}"}}\n'
    ledger.write_text(content)
    head = {"offset": len(content), "lines": len(lines), "hash": link}
    (root / "ledger.head").write_text(json.dumps(head))
    shutil.rmtree(root / ".ares/cache", ignore_errors=True)
