"""Whether `extract` tells a clause that is present from one that is absent, on CUAD's contracts."""

import time
from collections import defaultdict
from pathlib import Path

import data
from retrieval_sets import is_tuning_document

from folkmoot import api


def main() -> None:
    parser = data.create_parser(__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--contracts", type=int, help="the number of contracts, in order of name")
    args = parser.parse_args()
    rows_by_source = defaultdict(list)
    for row in data.load_rows(args.data, "cuad"):
        if is_tuning_document(row["sources"][0]) == args.tune:
            rows_by_source[row["sources"][0]].append(row)
    outcomes: dict[bool, list[bool]] = {True: [], False: []}
    start_time, call_count = time.perf_counter(), 0
    for source in sorted(rows_by_source)[: args.contracts]:
        fields = {row["metadata"]["category"]: row["question"] for row in rows_by_source[source]}
        result = api.extract(fields, [Path(args.data, source)], model=args.model, yes=True)
        call_count += result.usage.calls
        for row in rows_by_source[source]:
            cell = result.rows[0].cells[row["metadata"]["category"]]
            is_present = cell.status != "no_evidence"
            print(f"{row['metadata']['category']}, expected {bool(row['answers'])}: {cell.status} {cell.text[:120]!r}")
            outcomes[bool(row["answers"])].append(is_present == bool(row["answers"]))
    print(f"present: {data.format_share(outcomes[True])}; absent: {data.format_share(outcomes[False])}")
    print(f"balanced accuracy {sum(sum(group) / len(group) for group in outcomes.values()) / 2:.1%}")
    print(f"{call_count} calls, {time.perf_counter() - start_time:.0f} s")


if __name__ == "__main__":
    main()
