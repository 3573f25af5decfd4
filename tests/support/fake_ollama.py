"""An Ollama on loopback that says what a test tells it to, in the frames that the real one sends."""

import json
import threading
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LLAMA = {
    "general.architecture": "llama",
    "general.parameter_count": 10**9,
    "llama.block_count": 4,
    "llama.context_length": 8192,
    "llama.embedding_length": 256,
    "llama.attention.head_count": 4,
}


@dataclass
class FakeResponse:
    text: str = ""
    thinking: int = 0
    """Tokens of thinking before the text."""
    status: int = 200
    done: bool = True
    usage: dict | None = None
    delay: float = 0
    hold: threading.Event | None = None
    endless: bool = False


@dataclass
class FakeModel:
    size: int = 10**6
    family: str = "llama"
    weights: str = ""
    capabilities: list = field(default_factory=lambda: ["completion"])
    remote_host: str = ""
    details: dict = field(default_factory=dict)
    """Further fields of /api/show."""


def build_minimal_value(schema):
    """The smallest value that a schema allows."""
    if "enum" in schema:
        return schema["enum"][0]
    if schema["type"] == "object":
        return {key: build_minimal_value(schema["properties"][key]) for key in schema.get("required", [])}
    if schema["type"] == "array":
        return [build_minimal_value(schema["items"])] * schema.get("minItems", 0)
    return {"string": "", "integer": 0, "number": 0, "boolean": True}[schema["type"]]


def get_role(body):
    system = body["messages"][0]["content"]
    openings = {
        "You coordinate": "orchestrator",
        "You plan": "outline",
        "Classify": "analyst",
        "You review": "reviewer",
        "You sum up": "synthesis",
        "You follow instructions": "probe",
        "Answer the question": "answer",
        "Turn the question": "table_query",
        "Split the question": "steps",
    }
    openings |= {"You are a researcher": "researcher", "You are one of": "expert", "Use only": "writer"}
    return next((role for opening, role in openings.items() if system.startswith(opening)), "own")


def get_prompt(body):
    return "\n".join(message["content"] for message in body["messages"])


def echo_first_sentence(body):
    """What a faultless writer might say: the first sentence of its notes."""
    text = body["messages"][-1]["content"]
    if not text.startswith("Notes:") or get_role(body) != "writer":
        return "Keep it simple."
    line = text.split("\n")[1] if not text.split("\n")[1].endswith(":") else text.split("\n")[2]
    return line.split(": ", 1)[-1].split(". ")[0].rstrip(".") + "."


class FakeOllamaServer(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, port=0, handler=None):
        super().__init__(("127.0.0.1", port), handler or Handler)
        self.version, self.max_loaded_models, self.keep_alive = "0.24.0", None, 300
        self.loads, self.expiry_times = [], {}
        self.models = {"tiny:latest": FakeModel()}
        self.loaded, self.chat_requests, self.unloads, self.headers = {}, [], [], []
        self.scripts, self.default_responses = defaultdict(deque), {}
        self.latency = self.active = self.peak = 0
        self.unload_fails = False
        self.lock = threading.Lock()
        self.address = f"127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients hang up on purpose."""

    def queue_responses(self, role, *replies):
        self.scripts[role].extend(replies)

    def get_requests(self, role):
        return [body for body in self.chat_requests if get_role(body) == role]

    def wait_for_requests(self, role, count=1):
        deadline = time.monotonic() + 60
        while len(self.get_requests(role)) < count:
            assert time.monotonic() < deadline, f"the {role} was never asked"
            time.sleep(0.01)

    def load_model(self, name, context_length, keep_alive=None):
        weights = self.models[name].weights
        with self.lock:
            if not any(other == name or (weights and self.models[other].weights == weights) for other in self.loaded):
                while self.max_loaded_models and len(self.loaded) >= self.max_loaded_models:
                    del self.loaded[next(iter(self.loaded))]
                self.loaded[name] = context_length
                self.loads.append(name)
            seconds = self.keep_alive if keep_alive is None else keep_alive
            self.expiry_times[name] = datetime.now(UTC) + timedelta(seconds=seconds)
            if not seconds:
                self.loaded.pop(name, None)

    def wait_before_response(self, response):
        with self.lock:
            self.active += 1
            self.peak = max(self.peak, self.active)
        time.sleep(response.delay or self.latency)
        if response.hold:
            response.hold.wait(60)
        with self.lock:
            self.active -= 1

    def build_response(self, body):
        role = get_role(body)
        with self.lock:
            reply = self.scripts[role].popleft() if self.scripts[role] else self.default_responses.get(role)
            self.chat_requests.append(body)
        if reply is None:
            schema = body.get("format") or body.get("response_format", {}).get("json_schema", {}).get("schema")
            reply = build_minimal_value(schema) if schema else echo_first_sentence(body)
        reply = reply(body) if callable(reply) else reply
        return (
            reply
            if isinstance(reply, FakeResponse)
            else FakeResponse(reply if isinstance(reply, str) else json.dumps(reply))
        )


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, value, status=200):
        self.send_response(status)
        self.end_headers()
        self.frame(value)

    def frame(self, value):
        self.wfile.write(json.dumps(value).encode() + b"\n")

    def do_GET(self):
        server = self.server
        tags = [
            {
                "name": name,
                "size": m.size,
                "digest": name,
                "details": {"family": m.family},
                "remote_host": m.remote_host,
            }
            for name, m in server.models.items()
        ]
        loaded = [
            {"name": name, "size": 10**6, "context_length": window, "expires_at": str(server.expiry_times.get(name))}
            for name, window in list(server.loaded.items())
        ]
        self.send(
            {"/api/tags": {"models": tags}, "/api/ps": {"models": loaded}}.get(self.path, {"version": server.version})
        )

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        server.headers.append(dict(self.headers))
        model = server.models.get(body["model"]) or (
            FakeModel(remote_host="x") if body["model"].endswith("cloud") else None
        )
        if not model:
            return self.send({"error": f"model '{body['model']}' not found"}, 404)
        if self.path == "/api/show":
            modelfile = f"FROM blobs/sha256-{(model.weights or body['model']).encode().hex()}"
            return self.send(
                {"modelfile": modelfile, "capabilities": model.capabilities, "model_info": LLAMA, **model.details}
            )
        if body.get("keep_alive") == 0:
            if server.unload_fails:
                return self.send({"error": "no"}, 400)
            server.unloads.append(body["model"])
            server.loaded.pop(body["model"], None)
            return self.send({"done": True, "done_reason": "unload"})
        if body.get("think") and "thinking" not in model.capabilities:
            return self.send({"error": "does not support thinking"}, 400)
        if not model.remote_host:
            server.load_model(body["model"], body["options"]["num_ctx"], body.get("keep_alive"))
        response = server.build_response(body)
        server.wait_before_response(response)
        return (
            self.chat(body, response)
            if response.status == 200
            else self.send({"error": response.text or "failed"}, response.status)
        )

    def chat(self, body, response):
        self.send_response(200)
        self.end_headers()
        words = response.text.split(" ") if response.text else []
        tokens = [{"content": "", "thinking": "hm "}] * response.thinking + [
            {"content": " " * bool(i) + w} for i, w in enumerate(words)
        ]
        cap = body["options"]["num_predict"]
        for token in tokens[:cap]:
            self.frame({"model": body["model"], "message": {"role": "assistant", **token}, "done": False})
        while response.endless:
            self.frame({"model": body["model"], "message": {"role": "assistant", "content": "\n"}, "done": False})
        if response.done:
            usage = {"prompt_eval_count": len(get_prompt(body)) // 4, "eval_count": min(len(tokens), cap)}
            end = {"done": True, "done_reason": "length" if len(tokens) > cap else "stop"}
            self.frame(
                {
                    "message": {"role": "assistant", "content": ""},
                    **end,
                    **(usage if response.usage is None else response.usage),
                }
            )
