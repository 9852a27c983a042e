"""Links as events give them, which may be relative."""

from urllib.parse import urljoin

from tactful.config.settings import Settings
from tactful.model.tenant import Tenant


def app_url_of(tenant: Tenant | None, settings: Settings) -> str | None:
    return tenant.app_url if tenant and tenant.app_url else settings.app_url


def completed(link: str | None, app_url: str | None) -> str | None:
    if not (link and app_url):
        return link
    try:
        return urljoin(app_url.rstrip("/") + "/", link)
    except ValueError:  # not a URL of any kind, so there is nothing to complete
        return link
