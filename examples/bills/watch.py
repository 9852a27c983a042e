"""Tells the owner of each new bill. Run it from cron, with NTFY_TOPIC, NOTIFY_WEBHOOK_URL or SMTP_HOST set."""

import json
import sys
from pathlib import Path

from tactful import Tactful


def scrape(source):
    """A real one would log in to the supplier's site."""
    return json.loads(Path(source).read_text("utf-8"))


bills = scrape(sys.argv[1])
print(f"scraped {len(bills)} bills")

# No try is needed: a channel that is down, a wrong variable or a broken database never raises. A later run catches up.
Tactful(inline=True).notify_new(
    "bills",
    [
        {
            "position": bill["date"],
            "key": bill["number"],
            "title": f"New bill: {bill['amount']}",
            "body": f"For {bill['period']}, issued on {bill['date']}.",
            "link": bill["link"],
        }
        for bill in bills
    ],
)
