"""`/v1`: the vocabulary over HTTP. One table gives the routes, their access rules and the OpenAPI document."""
