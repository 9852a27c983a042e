"""A team chat with Tactful mounted inside it. It has no login: `?as=` says who you are."""

import re
from pathlib import Path
from typing import Annotated, Literal

from fastapi import FastAPI, Form, Query, Request
from fastapi.responses import RedirectResponse
from fastapi.templating import Jinja2Templates

from tactful import Tactful
from tactful.server import create_app

TEAM, ROOMS = ["ada", "bob", "eve"], ["general", "ops"]
LEVELS = {
    "everything": {"enabled": None, "mentions_only": None},
    "mentions": {"enabled": None, "mentions_only": True},
    "nothing": {"enabled": False, "mentions_only": None},
}
Person = Annotated[Literal[*TEAM], Query(alias="as")]
Room = Literal[*ROOMS]

app = Tactful()
site = FastAPI()
site.mount("/tactful", create_app(app))
pages = Jinja2Templates(Path(__file__).parent)
said = {room: [] for room in ROOMS}


@site.get("/")
def show(request: Request, me: Person = "ada", room: Room = "general"):
    app.mark(me, "read", thread=room)  # seen here, so no push follows
    rule = next((each for each in app.get_preferences(me) if each.thread == room), None)
    level = "everything" if rule is None else "mentions" if rule.mentions_only else "nothing"
    page = {"me": me, "room": room, "rooms": ROOMS, "said": said[room], "levels": LEVELS, "level": level}
    return pages.TemplateResponse(request, "room.html", page | {"token": app.token(me)})


@site.post("/say")
def say(me: Person, room: Room, text: Annotated[str, Form(max_length=2000)]):
    said[room].append((me, text))
    mentions = ["@all" if name == "all" else name for name in re.findall(r"@(\w{1,30})", text)]
    app.notify("chat.message", to=TEAM, actor=me, thread=room, mentions=mentions, title=f"{me} in #{room}", body=text)
    return RedirectResponse(f"/?as={me}&room={room}", 303)


@site.post("/level")
def set_level(me: Person, room: Room, level: Annotated[Literal[*LEVELS], Form()]):
    app.set_preference(me, thread=room, **LEVELS[level])
    return RedirectResponse(f"/?as={me}&room={room}", 303)
