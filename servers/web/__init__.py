"""The local web app: server-rendered pages over `folkmoot.api`, updated by server-sent events."""
