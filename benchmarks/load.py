"""Threads started all at once on two `folkmoot serve` workers. The Ollama hosts are stand-ins of fixed latency."""

import argparse
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import data

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from cluster import Cluster
from fake_ollama import FakeOllamaServer


def drive(cluster: Cluster, notes: Path, count: int, args: argparse.Namespace) -> float:
    hosts = [FakeOllamaServer() for _ in range(count)]
    for host in hosts:
        host.latency = args.latency
    workers = [cluster.worker(notes, ollama={"hosts": [{"url": host.address} for host in hosts]}) for _ in range(2)]
    clients = [worker.client() for worker in workers]

    def ask(number: int) -> bool:
        client, asked = clients[number % 2], {"request": f"What is the rent of unit {1000 + number}?", "sources": ["."]}
        result = client.runs.wait(client.threads.create()["thread_id"], "workflow", input=asked, raise_error=False)
        return result.get("status") == "complete" and f"{5000 + number} euros" in result["claims"][0]["text"]

    began = time.perf_counter()
    with ThreadPoolExecutor(args.threads) as pool:
        right = sum(pool.map(ask, range(args.threads)))
    seconds = time.perf_counter() - began
    for worker in workers:
        worker.process.kill()
    calls, peak = [len(host.chat_requests) for host in hosts], max(host.peak for host in hosts)
    print(
        f"{count} host(s): {right} of {args.threads} right in {seconds:.0f} s; calls {calls}, at most {peak} at once",
        flush=True,
    )
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=200)
    parser.add_argument("--latency", type=float, default=1.0, help="seconds for each call")
    args = parser.parse_args()
    with data.create_workspace() as notes, Cluster() as cluster:
        for number in range(args.threads):
            (notes / f"{number}.md").write_text(f"The rent of unit {1000 + number} is {5000 + number} euros.")
        cluster.start()
        four, one = (drive(cluster, notes, count, args) for count in (4, 1))
    print(f"four hosts give {one / four:.2f}x the throughput of one")


if __name__ == "__main__":
    main()
