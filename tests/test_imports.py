"""`lint-imports` holds the floors. This holds the modules within a floor."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("tactful", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "tactful.engine.core" in imports["tactful.engine.isolation"]
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail("each of these imports the next: " + ", ".join(reversed(error.args[1])))
