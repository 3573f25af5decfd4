"""An OpenAI-compatible server on loopback, in the dialect of llama.cpp, vLLM, LM Studio, Ollama or none of them."""

import json

from fake_ollama import FakeOllamaServer, Handler, get_prompt

DIALECTS = ["llamacpp", "vllm", "lmstudio", "ollama", "generic"]
_OWNERS = {"lmstudio": "organization_owner", "ollama": "library"}
_OVERFLOW_ERRORS = {
    "llamacpp": {"error": {"code": 400, "message": "request (5000 tokens) exceeds the available context size"}},
    "vllm": {"error": {"code": 400, "message": "This model's maximum context length is 4096 tokens."}},
    "lmstudio": {"error": "Trying to keep the first 5000 tokens when context the overflows."},
    "generic": {"object": "error", "message": "The input exceeds the context window."},
}


class FakeOpenAIServer(FakeOllamaServer):
    def __init__(self, dialect):
        super().__init__(handler=OpenAIHandler)
        self.dialect, self.url = dialect, f"http://{self.address}/v1"
        self.context_length, self.slots, self.chars_per_token, self.api_key = 4096, 1, 4, ""


class OpenAIHandler(Handler):
    def is_authorized(self):
        self.server.headers.append(dict(self.headers))
        if self.server.api_key and self.headers.get("authorization") != f"Bearer {self.server.api_key}":
            self.send({"error": {"message": "Invalid API Key"}}, 401)
            return False
        return True

    def do_GET(self):
        server = self.server
        if not self.is_authorized():
            return None
        match server.dialect, self.path:
            case _, "/v1/models":
                return self.send({"object": "list", "data": list(map(self.describe_model, server.models))})
            case "llamacpp", "/props":
                return self.send({"total_slots": server.slots, "build_info": "b9222", "chat_template": "<think>"})
            case "lmstudio", "/api/v1/models":
                return self.send({"models": list(map(self.describe_lm_studio_model, server.models))})
            case "ollama", _:
                return super().do_GET()
        return self.send({"error": "not found"}, 404)

    def describe_model(self, name):
        server = self.server
        extras = {
            "llamacpp": {"meta": {"n_ctx": server.context_length, "n_params": 10**9, "size": 10**15}},
            "vllm": {"max_model_len": server.context_length},
        }
        return {"id": name, "owned_by": _OWNERS.get(server.dialect, server.dialect), **extras.get(server.dialect, {})}

    def describe_lm_studio_model(self, name):
        server, model = self.server, self.server.models[name]
        instance = {"id": name, "config": {"context_length": server.context_length, "parallel": server.slots}}
        return {
            "key": name,
            "type": "embedding" if "embedding" in model.capabilities else "llm",
            "size_bytes": model.size,
            "params_string": "1B",
            "max_context_length": 131072,
            "loaded_instances": [instance] if name in server.loaded else [],
            **model.details,
        }

    def do_POST(self):
        server = self.server
        if server.dialect == "ollama" and self.path.startswith("/api/"):
            return super().do_POST()
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if not self.is_authorized():
            return None
        if self.path == "/api/v1/models/unload":
            server.unloads.append(body["instance_id"])
            del server.loaded[body["instance_id"]]
            return self.send(body)
        if self.path != "/v1/chat/completions" or body["model"] not in server.models:
            return self.send({"error": {"message": "not found"}}, 404)
        server.load_model(body["model"], server.context_length)
        response, prompt_tokens = server.build_response(body), int(len(get_prompt(body)) / server.chars_per_token)
        # Ollama truncates the prompt without an error.
        if prompt_tokens > server.context_length and server.dialect != "ollama":
            return self.send(_OVERFLOW_ERRORS[server.dialect], 400)
        server.wait_before_response(response)
        if response.status != 200:
            return self.send({"error": {"message": response.text or "failed"}}, response.status)
        return self.stream_completion(body, response, min(prompt_tokens, server.context_length))

    def stream_completion(self, body, response, prompt_tokens):
        self.send_response(200)
        self.end_headers()
        reasoning_key = "reasoning_content" if self.server.dialect in ("llamacpp", "lmstudio") else "reasoning"
        words = response.text.split(" ") if response.text else []
        deltas = [{reasoning_key: "hm "}] * response.thinking
        deltas += [{"content": " " * bool(index) + word} for index, word in enumerate(words)]
        self.wfile.write(b": keep-alive\n\n")
        for delta in [{"role": "assistant", "content": None}, *deltas[: body["max_tokens"]]]:
            self.send_event({"choices": [{"delta": delta, "finish_reason": None}]})
        while response.endless:
            self.send_event({"choices": [{"delta": {"content": "\n"}}]})
        if response.done:
            finish_reason = "length" if len(deltas) > body["max_tokens"] else "stop"
            self.send_event({"choices": [{"delta": {}, "finish_reason": finish_reason}]})
            usage = {"prompt_tokens": prompt_tokens, "completion_tokens": min(len(deltas), body["max_tokens"])}
            if body.get("stream_options", {}).get("include_usage"):
                self.send_event({"choices": [], "usage": usage if response.usage is None else response.usage})
            self.wfile.write(b"data: [DONE]\n\n")

    def send_event(self, value):
        self.wfile.write(f"data: {json.dumps(value)}\n\n".encode())
