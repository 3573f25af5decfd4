"""Measures the CPU time of the readers on one core: python benchmarks/reading.py DIRECTORY..."""

import sys
import time
from collections import defaultdict
from pathlib import Path

from folkmoot.ingestion.readers import READERS, get_extension, read_file


def main() -> None:
    paths_by_extension = defaultdict[str, list[str]](list)
    for path in sorted(str(path) for directory in sys.argv[1:] for path in Path(directory).rglob("*.*")):
        if (extension := get_extension(path)) in READERS:
            paths_by_extension[extension].append(path)
    for extension, paths in paths_by_extension.items():
        start_time = time.process_time()
        block_count = sum(len(read_file(path).blocks) for path in paths)
        print(f"{extension}: {len(paths):,} files, {block_count:,} blocks, {time.process_time() - start_time:.2f} s")


if __name__ == "__main__":
    main()
