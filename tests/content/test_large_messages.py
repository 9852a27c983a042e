import tracemalloc
from collections.abc import Sequence

import pytest
from msgspec.structs import replace

from tests.content.drafts import composer, draft, item, template


class Stored(Sequence):
    """Items that are made anew at each access, as if read from the database."""

    def __init__(self, length, size):
        self.length, self.size, self.reads = length, size, 0

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        chosen = range(self.length)[index]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        self.reads += 1
        return item(f"n{chosen}", "x" * self.size, severity="warning" if chosen == 777 else "info", n=chosen)


@pytest.mark.parametrize(("length", "size", "most_bytes"), [(30_000, 10, 1e6), (5000, 50_000, 30e6)])
def test_a_plain_list_reads_its_items_once_and_keeps_few(tmp_path, length, size, most_bytes):
    compose, items = composer(tmp_path, {}).compose, Stored(length, size)
    compose(draft(item("A", "x" * 80_000), channel="email"))  # loads what composing imports
    tracemalloc.start()
    message = compose(replace(draft(channel="email", digest="daily"), items=items))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < most_bytes
    assert (items.reads, message.severity, message.items) == (length, "warning", items)
    assert message.body.endswith(f"…and {length - 100} more")


@pytest.mark.parametrize(
    ("body", "text", "more_reads"),
    [
        ("{{ items|plural('#', '# items') }} to {{ title }}", "2,000 items to n1999", 0),
        ("{% for item in items[:2] %}{{ item.title }}{% endfor %}{{ (items|last).data.n }}", "n0n11999", 101),
        ("{% for item in items if item.severity != 'info' %}{{ item.title }}{% endfor %}", "n777", 2000),
        ("{{ (items|sort(attribute='data.n', reverse=true))[5].title }}", "n1994", 2000),
        ("{{ items|groupby('severity')|map(attribute='list')|map('length')|join(' ') }}", "1999 1", 4100),
    ],
)
def test_a_template_reads_only_what_it_uses_and_keeps_few(tmp_path, body, text, more_reads):
    compose, items = composer(tmp_path, {"news/default.batch.txt": template("T", body)}).compose, Stored(2000, 50_000)
    compose(draft(item(n=1), item(n=2)))  # compiles the template
    tracemalloc.start()
    message = compose(replace(draft(has_own_text=False), items=items))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert message.body == text
    assert peak < 20e6
    assert items.reads <= len(items) + more_reads
