"""Make the tables of our own studies, in about five minutes. bench/run installs the simulators."""

import argparse
import time

import jsurr as js
from bench.cache import STUDY_TABLES
from bench.simulators import studies
from bench.tables import print_header, print_row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=studies.STUDIES, default=studies.STUDIES)
    names = parser.parse_args().only
    js.enable_x64()
    STUDY_TABLES.mkdir(parents=True, exist_ok=True)
    print_header("study", "runs", "with no result", "seconds")
    for name in names:
        start = time.perf_counter()
        table = studies.simulated(name)
        table.to_csv(studies.path(name), index=False, float_format="%.8g")
        failed = table.isna().any(axis=1).sum()
        print_row(name, len(table), failed, f"{time.perf_counter() - start:.0f}")


if __name__ == "__main__":
    main()
