from ares_core.records import AUTO, Actor, Event


class SigningStarted(Event, frozen=True, kw_only=True):
    """This commit and every later one is to end in a signature by this key."""

    tag = "signing.started"

    public_key: str
    """As PEM."""
    key_id: str

    def describe(self) -> str:
        return f"key {self.key_id}"


class CommitSigned(Event, frozen=True, kw_only=True):
    """The key's holder wrote the lines from `offset` on, and saw all that is before them."""

    tag = "ledger.signed"

    key_id: str
    offset: int
    signature: str

    def actor(self, sender: Actor) -> Actor:
        return AUTO

    def describe(self) -> str:
        return f"key {self.key_id}"


class StudyCloned(Event, frozen=True, kw_only=True):
    """The lines before this one came in a bundle. Those after it are the reader's."""

    tag = "study.cloned"

    bundle_sha256: str

    def describe(self) -> str:
        return f"from the bundle {self.bundle_sha256[:12]}"
