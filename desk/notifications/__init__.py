"""Alerts out to people: webhooks, chats and e-mail."""
