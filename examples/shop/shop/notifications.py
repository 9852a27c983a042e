"""The shop's one instance of Tactful, with channels that print to the terminal."""

from tactful import Tactful

notifications = Tactful()


@notifications.channel("email")
@notifications.channel("sms")
def show(message, address):
    print(f"{message.channel} to {address}: {message.title} | {message.body}", flush=True)
