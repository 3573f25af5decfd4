"""Key figures in the supported sentences of a brief over a company's earnings release from FinanceBench."""

import data

SOURCE = "financebench/ULTABEAUTY_2023Q4_EARNINGS.pdf"
REQUEST = "Write a brief on Ulta Beauty: fourth quarter results; balance sheet; share repurchases; stores; outlook"
KEY_FIGURES = [
    ("$3.2 billion", "3,226.8"), ("15.6%",), ("340.8",), ("6.68",), ("737.9",), ("$1.6 billion", "1,603"),
    ("$900",), ("$1.1 billion",), ("47 new", "47 stores"), ("1,355",), ("10.95",), ("24.70",),
]  # fmt: skip
"""Each in its spellings. They are model-labelled, and were listed before the first run."""


def main() -> None:
    parser = data.create_parser(__doc__)
    parser.add_argument("--model", required=True)
    args = parser.parse_args()
    result = data.run_folkmoot("run", REQUEST, "--source", args.data / SOURCE, "--model", args.model, "--yes")
    supported = " ".join(claim["text"] for claim in result["claims"] if claim["verdict"] == "supported")
    outcomes = [any(spelling in supported for spelling in spellings) for spellings in KEY_FIGURES]
    print(
        f"{result['text']}\n\n{result['status']}; key figures {data.format_share(outcomes)}; {result['seconds']:.0f} s"
    )


if __name__ == "__main__":
    main()
