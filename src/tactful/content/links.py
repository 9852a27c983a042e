"""Links as events give them, which may be relative."""

from urllib.parse import urljoin


def completed(link: str | None, app_url: str | None) -> str | None:
    if not (link and app_url):
        return link
    try:
        return urljoin(app_url.rstrip("/") + "/", link)
    except ValueError:  # not a URL of any kind, so there is nothing to complete
        return link
