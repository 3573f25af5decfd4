"""The planner's memory estimate against /api/ps, on both of Ollama's engines. Starts servers of its own."""

import argparse
import asyncio
import os
import shutil

import data
import ollama

from folkmoot.inference.backends.ollama import OllamaBackend
from folkmoot.inference.setup import server
from folkmoot.planner.memory import estimate_memory

MIB = 2**20


async def measure_memory(url: str, models: list[str]) -> dict[tuple[str, int], tuple[int, int]]:
    host, client, sizes = OllamaBackend(url, 1), ollama.AsyncClient(url, trust_env=False), {}
    for name in models:
        model = await host.describe_model(name)
        for window in (512, 2048, 8192):
            await client.generate(name, "Hi", options={"num_ctx": window, "num_predict": 1})
            resident = next(r for r in await host.list_loaded_models() if r.weights == model.weights)
            sizes[name, window] = estimate_memory(model, window) // MIB, resident.size // MIB
    return sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    models, engines = parser.parse_args().models, []
    with data.create_workspace() as directory:
        for new_engine in ("0", "1"):
            os.environ |= {"OLLAMA_NEW_ENGINE": new_engine, "OLLAMA_FLASH_ATTENTION": "0"}
            process, url = server.start_server(shutil.which("ollama"), directory / "log", 1)
            engines.append(asyncio.run(measure_memory(url, models)))
            server.stop_process(process)
    print("| Model | num_ctx | Estimate | llama.cpp | Go engine |\n|---|---|---|---|---|")
    for (name, window), (estimated, actual) in engines[0].items():
        print(f"| {name} | {window} | {estimated} | {actual} | {engines[1][name, window][1]} |")


if __name__ == "__main__":
    main()
