"""Schemathesis reads the served document and sends what it allows and what it forbids."""

import hypothesis
import schemathesis
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tactful import Tactful
from tactful.server.api.table import OPERATIONS
from tests.support.server import bearer, serving

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(tables, database_url, subtests):
    # No worker, so that nothing is sent to a made-up address.
    with Tactful(tables, database=database_url) as app, serving(app, worker=False) as site:
        schema = schemathesis.openapi.from_url(f"{site.url}/openapi.json")
        schema.validate()
        for each in OPERATIONS:
            if each.name != "stream":  # which never ends
                with subtests.test(each.name):
                    credential = app.token("ada") if each.who == "token" else site.key
                    exercise(schema[each.path][each.method], credential)


def exercise(operation, credential):
    positive, negative = (operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)

    @hypothesis.settings(
        max_examples=12, derandomize=True, deadline=None, suppress_health_check=list(hypothesis.HealthCheck)
    )
    @hypothesis.given(positive | negative)
    def send(case):
        case.call_and_validate(headers=bearer(credential), checks=CHECKS)

    send()
