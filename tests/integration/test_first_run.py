"""The first model: pulled from Ollama's library, or imported in the one form that old and new servers accept."""

import json

from fake_ollama import FakeModel, FakeOllamaServer, Handler

from folkmoot import api
from folkmoot.inference.setup import models


class ImportHandler(Handler):
    """As Ollama from 0.34.1 off Apple silicon, with no route to its library."""

    def do_POST(self):
        if not self.path.startswith(("/api/pull", "/api/blobs/", "/api/create")):
            return super().do_POST()
        content = self.rfile.read(int(self.headers["content-length"]))
        if self.path.startswith("/api/blobs/"):
            return self.send({}, 201)
        body = json.loads(content)
        if self.path == "/api/pull":
            return self.send({"error": "no route to the registry"}, 500)
        if body.get("quantize") or not all(name.endswith(".gguf") for name in body["files"]):
            return self.send({"error": "unsupported quantize type or architecture"}, 400)
        self.server.models[body["model"]] = FakeModel()
        return self.send({"status": "success"})


def test_import_uploads_a_gguf_and_leaves_no_copy(monkeypatch, notes, tmp_path):
    server = FakeOllamaServer(handler=ImportHandler)
    server.models.clear()
    monkeypatch.setenv("OLLAMA_HOST", server.address)
    monkeypatch.setattr(models, "build_gguf", lambda _, path, __: path.write_bytes(b"GGUF"))
    result = api.run("What is the rent?", [notes], yes=lambda question: "Ollama" in question)
    server.stop()
    assert (result.status, server.chat_requests[0]["model"]) == ("complete", "smollm2:1.7b")
    assert not list((tmp_path / ".home").rglob("*.gguf"))
