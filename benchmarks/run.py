"""Measure wordgauss beside gensim, one thing at a time, and print Markdown tables.

python benchmarks/run.py CORPUS LISTS --work FOLDER main scale models workers ...

CORPUS is a folder of .txt.gz files, one paragraph a line. LISTS holds similarity/*.tsv,
entailment/*.tsv, context/*.tsv, analogy/*.txt and senses/.
"""

import platform
import shlex
import traceback
from pathlib import Path
from typing import Literal

import billion
import collisions
import cyclopts
import estimate
import finishing
import hosts
import jobs
import kinds
import language
import large_table
import models
import parts
import phrases
import queries
import real_senses
import recovery
import registers
import senses
import shuffles
import small_data
import speed
import subwords
import switching
import wikipedia
import workers
from harness import Bench

from wordgauss.system.environment import core_count

SUITES = {
    "main": jobs.beside_gensim,
    "small": speed.small_job,
    "scale": speed.ten_times_the_corpus,
    "scale-in-process": lambda bench: speed.ten_times_the_corpus(bench, "local"),
    "billion": billion.beside_a_tenth,
    "shuffles": shuffles.report,
    "line": speed.one_long_line,
    "models": models.every_model,
    "fasttext": subwords.beside_fasttext,
    "ids": subwords.random_ids,
    "senses": real_senses.beside_peers,
    "merged-pairs": senses.merged_pairs,
    "merged-pairs-others": lambda bench: senses.merged_pairs(bench, ["l2", "el, as trained"]),
    "phrases": phrases.beside_gensim,
    "wikipedia": wikipedia.beside_gensim,
    "dimensions": models.dimensions,
    "entailment": kinds.entailment,
    "nnlm": language.perplexity,
    "workers": workers.quality,
    "losses": workers.losses,
    "collisions": collisions.quality,
    "store": hosts.object_store,
    "hosts": hosts.apart,
    "scaling": workers.speed,
    "estimate": estimate.whole_job,
    "registers": registers.report,
    "decoding": parts.decoding,
    "first-infer": parts.first_infer,
    "limit": parts.limited_load,
    "tokenizing": parts.tokenizing,
    "explorer": parts.explorer,
    "kills": recovery.random_kills,
    "finishing-kills": finishing.random_kills,
    "finishing-workers": finishing.two_workers,
    "finishing-alone": finishing.ten_times_the_tokens,
    "finishing-memory": finishing.memory,
    "aligned": small_data.aligned_classifier,
    "shrunk": small_data.shrunk,
    "spark-stage": switching.fit_and_transform,
    "spark-classifier": switching.classification,
    "ray-data": switching.ray_data,
    "daily": switching.daily_job,
    "queries": queries.beside_gensim,
    "neighbors": queries.many_neighbors,
    "large-table": large_table.save_load_and_ask,
}
Suite = Literal[tuple(SUITES)]  # type: ignore[valid-type]


def main(
    corpus: Path,
    lists: Path,
    *suites: Suite,
    work: Path,
    heldout: Path | None = None,
    tokenizer: str = "unicode",
    baseline: str = "",
    copies: int | None = None,
) -> None:
    """Run some suites, which share one timing of gensim.

    Args:
        work: A folder for datasets and models.
        heldout: Text for the nnlm suite.
        tokenizer: The corpus's tokenizer.
        baseline: The command of another release, to time beside this one.
        copies: Of the corpus, for the billion suite. Default: enough for a billion words.
    """
    bench = Bench(
        corpus.resolve(), lists.resolve(), work.resolve(), heldout, tokenizer, shlex.split(baseline)
    )
    print(f"{core_count()} cores, {platform.platform()}, Python {platform.python_version()}")
    runs = SUITES | {"billion": lambda bench: billion.beside_a_tenth(bench, copies)}
    failed = []
    for name in suites:
        print(f"\n## {name}\n", flush=True)
        try:
            runs[name](bench)
        except (Exception, SystemExit):  # the others need not wait for gensim again
            traceback.print_exc()
            failed.append(name)
    if failed:
        raise SystemExit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    cyclopts.run(main)
