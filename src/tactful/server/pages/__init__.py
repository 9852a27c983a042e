"""The pages that the server renders: for recipients, for operators and for Prometheus."""

from fastapi import FastAPI

from tactful.app.calls import Tactful


def add_pages(api: FastAPI, app: Tactful, api_key: str) -> None:
    """Serve the pages from `api`."""
