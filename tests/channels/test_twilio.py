"""What Twilio's channel promises beyond the contract."""

import pytest

from tactful.model.item import Action
from tests.support.channels import deliver, opened, send, settings_of
from tests.support.fakes.http import Answer
from tests.support.fakes.twilio import FakeTwilio

SETTINGS = settings_of(FakeTwilio().table() | {"url": "https://twilio.invalid"})


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("+44 07700 900123", "+447700900123"),
        ("+44 (0)7700 900123", "+447700900123"),
        ("(+49) 0171/1234567", "+491711234567"),
        ("+33 06.12.34.56.78", "+33612345678"),
        ("+7 8 912 345-67-89", "+79123456789"),
        ("+36 06 20 123 4567", "+36201234567"),
        ("+39 06 1234 5678", "+390612345678"),  # where the 0 is part of the number
        ("+52 1 55 1234 5678", "+525512345678"),
        ("\u202a+1 (555) 010\u20110123\u202c", "+15550100123"),
        ("tel:+1-555-0100", "+15550100"),
        ("＋８１ ０９０－１２３４－５６７８", "+819012345678"),
        ("+81 90ー1234ー5678", "+819012345678"),
        ("+41 79'123'45'67", "+41791234567"),
        ("0044 (0)7700 900123", "+447700900123"),
        ("+0049 171 1234567", "+491711234567"),
        ("+٩٧١ ٠٥٠ ١٢٣ ٤٥٦٧", "+971501234567"),
    ],
)
def test_a_number_is_stored_as_it_is_dialled(typed, stored):
    assert SETTINGS.parse_address(typed) == SETTINGS.parse_address(stored) == SETTINGS.identify(typed) == stored


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("07700 900123", "with its country code"),
        ("001 65 6123 4567", "with its country code"),  # Singapore as dialled from Korea, and not +1 656
        (447700900123, "with its country code"),
        ("+999 1234567", "with its country code"),
        ("+1 555 010 0123 ext. 4", "not a phone number"),
        ("+44 44 7700 900123", "too many digits"),
        ("+1 212 555 012", "too few digits"),
        ("+1 212 0123", "too few digits"),
    ],
)
def test_what_cannot_be_dialled_is_refused(typed, cause):
    with pytest.raises(ValueError, match=cause):
        SETTINGS.parse_address(typed)


async def test_a_fault_of_the_account_is_told_from_one_of_the_number():
    meanings = {20005: "paused", 21606: "paused", 21609: "paused", 21611: "paused", 14107: "retry"}
    meanings |= {21610: "gone", 21614: "gone", 21608: "failed", 21612: "failed"}
    with FakeTwilio() as twilio:
        async with opened(twilio.table()) as channel, opened(twilio.table() | {"sender": "55555"}) as short_code:
            for code, status in meanings.items():
                twilio.trouble(Answer(400, {"code": code, "message": "No."}))
                assert (await send(channel, twilio.address)).status == status, code
            twilio.trouble(Answer(400, {"code": 21606, "message": "Not to that country."}))
            assert (await send(short_code, twilio.address)).status == "failed"


@pytest.mark.parametrize("secret", [None, "token"])
@pytest.mark.parametrize("server_url", [None, "https://notify.acme.example"])
async def test_a_status_is_asked_for_only_where_it_can_be_taken(secret, server_url):
    with FakeTwilio() as twilio:
        async with opened(twilio.table() | {"feedback_secret": secret}, server_url=server_url) as channel:
            assert (await send(channel, twilio.address)).provider_id == "SM1"
    expected = secret and server_url and f"{server_url}/feedback/out?tactful_message=msg_1"
    assert twilio.received[0].raw.get("StatusCallback") == expected


async def test_actions_are_lines_that_survive_a_cut_within_the_gsm_alphabet():
    actions = [Action("Pay", "https://acme.example/p")]
    with FakeTwilio() as twilio:
        sms = await deliver(twilio, "Bill", "x" * 500, table={"max_characters": 160}, actions=actions)
    assert sms.body.endswith("x...\nPay: https://acme.example/p")
    assert len(sms.raw["Body"]) == 160
