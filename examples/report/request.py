"""Any other service's side. It knows RabbitMQ, and nothing of Tactful but the JSON."""

import asyncio
import json
import os

import aio_pika

QUEUE = "tactful-reports"
CALLS = [
    {"do": "set_recipient", "id": "ada", "name": "Ada", "addresses": {"email": "ada@acme.example"}},
    {"do": "set_recipient", "id": "bob", "locale": "de", "addresses": {"sms": "+15550100123"}},
    {"do": "submit", "kind": "report", "data": {"month": "2026-12", "sales": [1200, 34.5], "to": ["ada", "bob"]}},
]


async def main():
    async with await aio_pika.connect(os.environ["AMQP_URL"]) as connection:
        channel = await connection.channel()
        await channel.declare_queue(QUEUE, durable=True)
        for call in CALLS:
            message = aio_pika.Message(json.dumps(call).encode(), delivery_mode=aio_pika.DeliveryMode.PERSISTENT)
            await channel.default_exchange.publish(message, QUEUE)


asyncio.run(main())
