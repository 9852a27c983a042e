"""Recipients, whose one document parts into a profile, rules, suppressions and passing state. Also their groups."""

import re
import time
from hashlib import blake2b

import msgspec
from msgspec.structs import replace

from tactful.config.channels.base import masked
from tactful.model.mailbox import mailbox_identity
from tactful.model.names import normal_name
from tactful.model.queue import Lane, QueuedMessage
from tactful.model.recipient import Recipient, Rule, Scope
from tactful.model.tenant import NO_TENANT
from tactful.rules.facts import Remembered
from tactful.rules.holds import digest_key
from tactful.store.drivers.transaction import Transaction, to_json
from tactful.store.schema import bulk
from tactful.store.schema.upgrade.expressions import is_beyond_ascii
from tactful.store.tables import groups, meta, profiles, recent, recipients, rules, suppressions

_WEEK = 7 * 86400.0
# A mailbox or a phone number. Any other address may be a credential.
_MAY_BE_SHOWN = re.compile(r"[^\s/{]+@[^\s/]+|\+\d+")


class _OldParts(msgspec.Struct):
    """What a profile held in format 1 and holds no longer."""

    gone: dict[str, list[str]] = {}  # by channel, the identities of addresses
    thread_rules: dict[str, dict[str, Rule]] = {}
    topic_rules: dict[str, dict[str, Rule]] = {}
    last_digests: dict[str, float] = {}  # by "channel cadence"


_decode_profile = msgspec.json.Decoder(Recipient).decode
_decode_old_parts = msgspec.json.Decoder(_OldParts).decode

_People = list[tuple[Recipient, _OldParts]]


def present_identity(identity: str) -> str:
    """A mailbox's identity was in lower case, and now also has its domain in punycode. No other kind has changed."""
    return mailbox_identity(identity) if identity == identity.lower() else identity


def copy(tx: Transaction) -> None:
    with bulk.loading(tx, "tactful_recipients"):
        tx.run(
            "INSERT INTO tactful_recipients (id, revision) SELECT id, nullif(revision, 0) FROM tactful_old_recipients"
        )
    secret = meta.get(tx, meta.HASHING_SECRET) or ""
    for rows in bulk.pages(tx, "SELECT profile FROM tactful_old_recipients WHERE profile IS NOT NULL"):
        people = [(_decode_profile(document), _decode_old_parts(document)) for (document,) in rows]
        _save_rules(tx, people)
        _save_profiles(tx, [person for person, _ in people])
        _save_gone(tx, people, secret)
        _save_last_digests(tx, people)


def _save_rules(tx: Transaction, people: _People) -> None:
    """Stores these people's rules, and counts each person's scopes."""
    changes: dict[rules.RuleKey, Rule] = {}
    for person, old in people:
        # Of two spellings of one pattern, the rule for the normal one comes last and stands.
        patterns = sorted(old.topic_rules, key=lambda pattern: normal_name(pattern) == pattern)
        scoped = [(Scope(normal_name(pattern)), old.topic_rules[pattern]) for pattern in patterns]
        scoped += [(Scope(thread, is_thread=True), by_channel) for thread, by_channel in old.thread_rules.items()]
        person.scopes = len({scope for scope, _ in scoped})
        changes |= {(person.id, scope, channel): rule for scope, each in scoped for channel, rule in each.items()}
    rules.save(tx, changes)


def _save_profiles(tx: Transaction, people: list[Recipient]) -> None:
    rows = [(each.id, to_json(replace(each, presence="offline", presence_since=0.0))) for each in people]
    tx.insert("tactful_profiles", "id, profile", rows)
    profiles.update_terms(tx, set(), profiles.terms_of(people))
    recipients.save_presence(tx, [each for each in people if each.presence_since])


def _save_gone(tx: Transaction, people: _People, secret: str) -> None:
    """Format 1 did not keep when an address went, so each has the time of the upgrade."""
    gone = [
        (channel, present_identity(each)) for _, old in people for channel in old.gone for each in old.gone[channel]
    ]
    rows = []
    for channel, identity in gone:
        shown = identity if _MAY_BE_SHOWN.fullmatch(identity) else masked(identity)
        key = blake2b(f"{channel}\n{identity}".encode(), key=secret.encode(), digest_size=16).hexdigest()
        rows.append(suppressions.SuppressionRow(key, "gone", NO_TENANT, "", channel, shown, time.time()))
    suppressions.add(tx, rows)


def _save_last_digests(tx: Transaction, people: _People) -> None:
    changes = {}
    for person, old in people:
        for slot, at in old.last_digests.items():
            channel, cadence = slot.split()
            lane = msgspec.convert({"kind": cadence}, Lane)
            key = digest_key(QueuedMessage(None, at, recipient=person.id, channel=channel, lane=lane))
            changes[key] = Remembered(person.id, at + _WEEK, [at])
    recent.save(tx, changes)


def copy_groups(tx: Transaction) -> None:
    """Two spellings of one name become one group."""
    unusual = is_beyond_ascii(tx, "name")
    with bulk.loading(tx, "tactful_memberships"):
        tx.run(f"""
            INSERT INTO tactful_memberships (tenant, name, recipient)
            SELECT '', name, recipient FROM tactful_old_memberships WHERE NOT {unusual}""")
    for rows in bulk.pages(tx, f"SELECT name, recipient FROM tactful_old_memberships WHERE {unusual}"):
        groups.add(tx, [groups.Membership(NO_TENANT, normal_name(name), recipient) for name, recipient in rows])
