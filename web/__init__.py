"""The dashboard, its websocket and the REST API."""
