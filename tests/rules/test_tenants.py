"""One person in several workspaces."""

import pytest

from tactful import InvalidInput

ACME = {"name": "Acme", "sender": "acme@example.com", "reply_to": "help@example.com", "app_url": "https://acme.example"}


def test_a_tenant_is_described_in_parts_and_brands_its_mail(world):
    w = world(sender="topic@example.com")
    w.set_tenant("acme", **ACME)
    w.set_tenant("acme", color="0AF", params={"plan": "gold"}, name=None)
    described = w.get_tenant("acme")
    assert (described.color, described.name, described.sender, w.get_tenant("globex")) == (
        "#00aaff",
        None,
        ACME["sender"],
        None,
    )
    w.tell("own", "eve", tenant="acme", sender="event@example.com", link="/a")
    w.tell("tenant's", "eve", tenant="acme")
    w.tell("topic's", "eve", tenant="globex")
    mails = {each.title: each for each in w.settle() if each.channel == "email"}
    assert [mails[title].sender.partition("@")[0] for title in ("own", "tenant's", "topic's")] == [
        "event",
        "acme",
        "topic",
    ]
    assert (mails["own"].link, mails["own"].reply_to) == ("https://acme.example/a", "help@example.com")


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"color": "red; background: url(x)"}, "color"),
        ({"logo_url": "javascript:alert(1)"}, "logo_url"),
        ({"sender": "a@example.com\nBcc: b@example.com"}, "sender"),
        ({"preferences": [{"channel": "fax", "enabled": False}]}, "preferences[0].channel"),
        ({"preferences": [{"thread": "t", "enabled": False}]}, "preferences[0].thread"),
    ],
)
def test_a_bad_value_is_refused_by_field(world, fields, field):
    w = world()
    with pytest.raises(InvalidInput) as refused:
        w.set_tenant("acme", **fields)
    assert (refused.value.field, w.get_tenant("acme")) == (field, None)


@pytest.mark.parametrize(
    ("rule", "is_told"),
    [
        ({"enabled": True}, False),
        ({"tenant": "acme", "enabled": True}, False),
        ({"topic": "offer.*", "enabled": True}, True),
        ({"thread": "t", "enabled": True}, False),
        ({"thread": "t", "tenant": "acme", "enabled": True}, True),
    ],
)
def test_what_a_tenant_has_off_needs_a_specific_yes_and_thread_rules_are_a_tenants_own(world, rule, is_told):
    w = world()
    w.set_tenant("acme", preferences=[{"topic": "offer.*", "enabled": False}])
    w.set_preference("ada", **rule)
    w.tell("sale", topic="offer.sale", tenant="acme", thread="t")
    assert bool(w.got()) == is_told


def test_waiting_work_follows_a_tenants_defaults(world):
    w = world()
    w.set_tenant("acme", preferences=[{"digest": "daily"}])
    w.tell("A", tenant="acme")
    w.at(60).set_tenant("acme", preferences=None)
    assert w.got() == [(60, "A")]


def test_groups_named_in_the_configuration_have_no_tenant_and_set_recipient_replaces_only_those(world):
    w = world(copy_to="group:admins", batch=0)
    w.set_group("admins", add="ada", tenant="acme")
    w.set_group("admins", add="bob")
    w.set_recipient("ada", groups=["other"])
    w.tell("A", "group:admins", tenant="acme")
    assert sorted(each.recipient for each in w.settle()) == ["ada", "bob"]
    assert (w.get_recipient("ada").groups, w.get_recipient("ada").tenant_groups) == (["other"], {"acme": ["admins"]})


def test_feeds_are_a_tenants_own(world):
    w = world()
    for tenant, positions in ("acme", [1]), ("globex", [5]), ("acme", [1, 2]), ("globex", [2, 5]):
        w.notify_new(
            "bills", [{"position": each, "title": f"{tenant}{each}"} for each in positions], to="ada", tenant=tenant
        )
    assert w.titles() == ["acme2"]


def test_a_tenants_view_has_its_own_and_those_with_none(world):
    w = world()
    for tenant in ("acme", None, "globex"):
        w.tell(str(tenant), tenant=tenant, thread="t")
    assert (w.titles(tenant="acme"), w.inbox("ada", tenant="acme").unread, w.inbox("ada").unread) == (
        ["None", "acme"],
        2,
        3,
    )
    assert w.mark("ada", "read", thread="t", tenant="acme") == 2
    assert w.got() == [(5, "globex")]
    assert [each.tenant for each in w.messages(tenant="globex").items] == ["globex"]


def test_who_leaves_gets_nothing_that_was_accepted_before_and_others_keep_theirs(world):
    w = world(digest="daily")
    w.set_group("all", add=["ada", "bob"], tenant="acme")
    w.tell("waiting", ["ada", "bob"], tenant="acme")
    w.at(1).tell("unfanned", "group:all", tenant="acme")
    w.notify("news", to="ada", title="scheduled", tenant="acme", send_at="2027-01-04T12:00:00Z")
    assert w.cancel("*", tenant="acme", to="ada")
    w.tell("invited again", tenant="acme")
    assert ([titles for _, titles in w.got()], w.titles()) == (["invited again"], ["invited again"])
    assert [titles for _, titles in w.got("bob")] == ["waiting unfanned"]


def test_a_cancel_must_be_narrow_and_stays_in_its_tenant(world):
    w = world()
    w.tell("acme", tenant="acme", key="k")
    assert (w.cancel("news", "k"), w.cancel("news", "k", tenant="globex")) == (False, False)
    with pytest.raises(InvalidInput, match="give a key, a thread, or both tenant and to"):
        w.cancel("*", tenant="acme")
    assert w.got() == [(5, "acme")]
