"""Callbacks as each provider makes them. Where its SDK can sign or verify, it does so here.

Each class has the `table` of a channel that takes its callbacks, `event(kind, address, message)` for a "delivered",
"bounced" or "complained" in the provider's form, and `callback(event, now)` to sign one.
"""

import hmac
import json
import secrets
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from functools import cache
from urllib.parse import urlencode

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from sendgrid.helpers.eventwebhook import EventWebhook
from standardwebhooks import Webhook
from twilio.request_validator import RequestValidator

from tactful.channels.feedback.callback import Callback
from tests.support.fakes.http import Answer, HttpRecorder

URL = "https://notify.acme.example/feedback/out"
NO_SUCH_USER = "550 5.1.1 No such user"
_EMAIL = {"sender": "hello@acme.example", "url": "https://api.invalid"}


class SendGridCallbacks:
    def __init__(self):
        self._key = ec.generate_private_key(ec.SECP256R1())
        public = self._key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        self.table = _EMAIL | {"type": "sendgrid", "api_key": "key", "feedback_secret": b64encode(public).decode()}

    def event(self, kind, address, message):
        bounce = {"event": "bounce", "type": "bounce", "status": "5.1.1", "reason": NO_SUCH_USER}
        fields = {"delivered": {"event": "delivered"}, "bounced": bounce, "complained": {"event": "spamreport"}}[kind]
        return fields | {"email": address, "sg_event_id": secrets.token_hex(), "tactful_message": message}

    def callback(self, event, now):
        body, timestamp = json.dumps(event if isinstance(event, list) else [event]) + "\r\n", str(int(now))
        signature = b64encode(self._key.sign((timestamp + body).encode(), ec.ECDSA(hashes.SHA256()))).decode()
        assert EventWebhook(self.table["feedback_secret"]).verify_signature(body, signature, timestamp)
        prefix = "x-twilio-email-event-webhook"
        headers = {f"{prefix}-signature": signature, f"{prefix}-timestamp": timestamp}
        return Callback("POST", URL, headers, body.encode(), now)


class PostmarkCallbacks:
    def __init__(self):
        self.table = _EMAIL | {"type": "postmark", "api_key": "key", "feedback_secret": secrets.token_hex()}

    def event(self, kind, address, message):
        record = {"ID": secrets.randbits(40), "Email": address}
        fields = {
            "delivered": {"RecordType": "Delivery", "Recipient": address},
            "bounced": record | {"RecordType": "Bounce", "Type": "HardBounce", "Details": NO_SUCH_USER},
            "complained": record | {"RecordType": "SpamComplaint", "Type": "SpamComplaint"},
        }[kind]
        return fields | {"MessageID": "id-1", "MessageStream": "outbound", "Metadata": {"tactful_message": message}}

    def callback(self, event, now):
        login = b64encode(f"postmark:{self.table['feedback_secret']}".encode()).decode()
        return Callback("POST", URL, {"authorization": f"Basic {login}"}, json.dumps(event).encode(), now)


class MailgunCallbacks:
    def __init__(self):
        self.table = _EMAIL | {"type": "mailgun", "api_key": "key", "feedback_secret": secrets.token_hex()}

    def event(self, kind, address, message):
        status = {"code": 550, "message": NO_SUCH_USER, "description": ""}
        bounce = {"event": "failed", "severity": "permanent", "reason": "bounce", "delivery-status": status}
        usual = {"id": secrets.token_hex(), "timestamp": 1799053200.5, "recipient": address}
        return (
            usual
            | {"user-variables": {"tactful_message": message}}
            | (bounce if kind == "bounced" else {"event": kind})
        )

    def callback(self, event, now):
        timestamp, token = str(int(now)), secrets.token_hex(25)
        signature = hmac.new(self.table["feedback_secret"].encode(), (timestamp + token).encode(), "sha256").hexdigest()
        body = {"signature": {"timestamp": timestamp, "token": token, "signature": signature}, "event-data": event}
        return Callback("POST", URL, {}, json.dumps(body).encode(), now)


class ResendCallbacks:
    def __init__(self):
        secret = "whsec_" + b64encode(secrets.token_bytes(24)).decode()
        self.table = _EMAIL | {"type": "resend", "api_key": "key", "feedback_secret": secret}

    def event(self, kind, address, message):
        data = {"email_id": secrets.token_hex(), "to": [address], "tags": {"tactful_message": message}}
        bounce = {"type": "Permanent", "subType": "General", "diagnosticCode": [NO_SUCH_USER], "message": "Bounced."}
        return {"type": f"email.{kind}", "data": data | ({"bounce": bounce} if kind == "bounced" else {})}

    def callback(self, event, now):
        body, id = json.dumps(event), f"msg_{event['data']['email_id']}"
        signature = Webhook(self.table["feedback_secret"]).sign(id, datetime.fromtimestamp(now, UTC), body)
        headers = {"svix-id": id, "svix-timestamp": str(int(now)), "svix-signature": f"v1,b2xk {signature}"}
        return Callback("POST", URL, headers, body.encode(), now)


class TwilioCallbacks:
    """Its "complained" is a STOP."""

    def __init__(self):
        login = {"account_sid": "AC1", "auth_token": "secret-of-an-api-key", "feedback_secret": secrets.token_hex()}
        self.table = login | {"type": "twilio", "sender": "+15550100100", "url": "https://api.invalid"}

    def event(self, kind, address, message):
        fields = {
            "delivered": {"MessageStatus": "delivered", "To": address, "message": message},
            "bounced": {"MessageStatus": "failed", "ErrorCode": "21211", "To": address, "message": message},
            "complained": {"SmsStatus": "received", "From": address, "Body": "Stop", "FromCity": ""},
        }[kind]
        return fields | {"MessageSid": "SM" + secrets.token_hex(16)}

    def callback(self, event, now, signed_url=URL):
        form = dict(event)
        query = f"?tactful_message={form.pop('message')}" if "message" in form else ""
        signature = RequestValidator(self.table["feedback_secret"]).compute_signature(signed_url + query, form)
        return Callback("POST", URL + query, {"x-twilio-signature": signature}, urlencode(form).encode(), now)


class SesCallbacks:
    """Its table needs the `url` of a running `FakeSns`."""

    def __init__(self):
        self.arn = f"arn:aws:sns:eu-west-1:{secrets.randbelow(10**12):012}:mail"
        login = {"region": "eu-west-1", "access_key_id": "id", "secret_access_key": "key"}
        self.table = _EMAIL | login | {"type": "ses", "feedback_secret": self.arn}

    def event(self, kind, address, message):
        recipient = {"emailAddress": address, "status": "5.1.1", "diagnosticCode": f"smtp; {NO_SUCH_USER}"}
        name, outcome = {
            "delivered": ("delivery", {"recipients": [address]}),
            "bounced": ("bounce", {"bounceType": "Permanent", "bouncedRecipients": [recipient]}),
            "complained": ("complaint", {"complainedRecipients": [{"emailAddress": address}]}),
        }[kind]
        tags = {"tactful_message": [message]} if message else {}
        mail = {"messageId": secrets.token_hex(), "destination": [address], "tags": tags}
        return {"eventType": name.title(), "mail": mail, name: outcome}

    def callback(self, event, now, **fields):
        text = event if isinstance(event, str) else json.dumps(event)
        time = datetime.fromtimestamp(now, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")
        body = {"Type": "Notification", "MessageId": str(hash(text)), "TopicArn": self.arn, "Message": text}
        body |= {"Timestamp": time, "SignatureVersion": "1", "SigningCertURL": FakeSns.certificate_url} | fields
        unsigned = ("SignatureVersion", "SigningCertURL")
        signed = "".join(f"{name}\n{body[name]}\n" for name in sorted(body) if name not in unsigned)
        digest = hashes.SHA1() if body["SignatureVersion"] == "1" else hashes.SHA256()
        body["Signature"] = b64encode(_sns_key().sign(signed.encode(), padding.PKCS1v15(), digest)).decode()
        return Callback("POST", URL, {}, json.dumps(body).encode(), now)


class FakeSns(HttpRecorder):
    """Serves the signing certificate, and records confirmations."""

    certificate_url = "https://sns.eu-west-1.amazonaws.com/SimpleNotificationService-1.pem"

    def side_answer(self, request):
        if request.path == "/":
            return None
        if not self.certificate_url.endswith(request.path):
            return Answer(404)
        if trouble := self.next_trouble():
            return self.refusal(trouble)
        name, start = x509.Name.from_rfc4514_string("CN=sns.amazonaws.com"), datetime(2026, 1, 1, tzinfo=UTC)
        builder = x509.CertificateBuilder(name, name, _sns_key().public_key(), 1, start, start + timedelta(9999))
        return Answer(200, builder.sign(_sns_key(), hashes.SHA256()).public_bytes(Encoding.PEM))


CALLBACKS = {
    "ses": SesCallbacks,
    "sendgrid": SendGridCallbacks,
    "postmark": PostmarkCallbacks,
    "mailgun": MailgunCallbacks,
    "resend": ResendCallbacks,
    "twilio": TwilioCallbacks,
}


@cache
def _sns_key():
    return rsa.generate_private_key(65537, 2048)
