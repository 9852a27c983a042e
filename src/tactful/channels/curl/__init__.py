"""libcurl under the HTTP client: `route` says where a request goes, `handle` makes it, and `pool` runs many at once."""
