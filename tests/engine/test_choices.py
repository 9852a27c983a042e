from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tactful.config.topics import Topics, TopicTable, ViaTable
from tactful.engine.personal.choices import Choice, Place, choices_of, rules_to_choose
from tactful.model.recipient import Recipient, Rule

CHANNELS = ["email", "push"]
patterns = st.sampled_from(["*", "a.*", "a.b.*", "a.b.c", "a.d", "e"])
switches = st.sampled_from([None, True, False])
cadences = st.sampled_from([None, "off", "daily", "weekly"])
tables = st.builds(
    TopicTable,
    label=st.sampled_from([None, "Label"]),
    channels=st.sampled_from([None, ["email"], ["push"]]),
    enabled=switches,
    mandatory=st.sampled_from([None, None, None, True]),
    via=st.dictionaries(st.sampled_from(CHANNELS), st.builds(ViaTable, enabled=switches, digest=cadences)),
)
rules = st.dictionaries(st.sampled_from(["", *CHANNELS]), st.builds(Rule, enabled=switches, digest=cadences))
offered = st.sampled_from([Choice(False), Choice(True), Choice(True, "daily")])


def as_seen(choices):
    return {place: choice.enabled and choice.digest for place, choice in choices.items()}


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.dictionaries(patterns, tables), st.dictionaries(patterns, rules), st.data())
def test_a_choice_comes_true_and_no_other_moves(configured, own, data):
    topics, ada = Topics(configured, CHANNELS), Recipient("ada", topic_rules=own)
    before = choices_of(ada, topics)
    changes = data.draw(st.dictionaries(st.sampled_from(list(before)), offered))
    assert rules_to_choose(ada, topics, {}) == []
    for call in rules_to_choose(ada, topics, changes):
        by_channel, channel = own.setdefault(call.topic, {}), call.channel or ""
        by_channel[channel] = replace(by_channel.get(channel, Rule()), **call.given("enabled", "digest"))
    allowed = {place: choice for place, choice in changes.items() if not before[place].mandatory}
    assert as_seen(choices_of(ada, topics)) == as_seen(before | allowed)


def test_a_row_is_on_while_an_unlabelled_topic_in_it_is():
    opt_in = {"*": {"via": {"email": {"enabled": False}}}, "billing": {"via": {"email": {"enabled": True}}}}
    topics = Topics({pattern: TopicTable.parse(table) for pattern, table in opt_in.items()}, CHANNELS)
    assert choices_of(Recipient("ada"), topics)[Place("*", "email")].enabled
