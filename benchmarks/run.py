"""Measure wordgauss, one suite at a time, and print Markdown tables.

python benchmarks/run.py CORPUS LISTS --work FOLDER whole-job senses ...

CORPUS is a folder of .txt.gz files, one paragraph a line. LISTS holds similarity/*.tsv,
entailment/*.tsv, context/*.tsv, analogy/*.txt and senses/.
"""

import platform
import shlex
import traceback
from pathlib import Path
from typing import Literal

import cyclopts
from clusters import collisions, estimate, frameworks, hosts, recovery, registers, workers
from harness import Bench
from quality import kinds, merged_pairs, models, phrases, senses, shrinking, subwords, updates
from speed import events, finishing, large_corpora, large_table, lock, queries, reading, whole_job

from wordgauss.system.environment import core_count

# A suite is a function of a Bench. It stays only while a page in docs/ gives its figures.
SUITES = {
    # quality/
    "models": models.every_model,
    "dimensions": models.dimensions,
    "perplexity": models.perplexity,
    "subwords": subwords.beside_fasttext,
    "subwords-of-ids": subwords.random_ids,
    "senses": senses.beside_peers,
    "merged-pairs": merged_pairs.two_known_senses,
    "entailment": kinds.entailment,
    "phrases": phrases.beside_gensim,
    "daily-update": updates.daily_update,
    "aligned-classifier": updates.aligned_classifier,
    "shrinking": shrinking.size_and_neighbors,
    # speed/
    "whole-job": whole_job.beside_gensim,
    "small-job": whole_job.small_job,
    "tenfold-corpus": large_corpora.tenfold_corpus,
    "python-lock": lock.held_seconds,
    "spark-prepare": large_corpora.spark_prepare,
    "billion-words": large_corpora.billion_words,
    "long-line": reading.one_long_line,
    "wikipedia-dump": reading.wikipedia_dump,
    "events": events.same_as_plain_lines,
    "tenfold-events": events.tenfold_memory,
    "sample-decoding": reading.sample_decoding,
    "finishing-serial": finishing.serial_part,
    "finishing-memory": finishing.memory,
    "queries": queries.beside_gensim,
    "energy-queries": queries.by_energy,
    "neighbors": queries.many_neighbors,
    "first-infer": queries.first_infer,
    "limited-load": queries.limited_load,
    "explorer": queries.explorer,
    "large-table": large_table.save_load_and_ask,
    # clusters/
    "worker-scores": workers.scores,
    "worker-losses": workers.losses,
    "worker-speed": workers.training_speed,
    "finishing-workers": workers.finishing_speed,
    "training-kills": recovery.training_kills,
    "finishing-kills": recovery.finishing_kills,
    "object-store": hosts.object_store,
    "separate-hosts": hosts.separate_hosts,
    "spark-stage": frameworks.spark_stage,
    "spark-transform": frameworks.spark_transform,
    "spark-classifier": frameworks.spark_classifier,
    "ray-data": frameworks.ray_data,
    "gpu-collisions": collisions.quality,
    "gpu-registers": registers.report,
    "large-run-estimate": estimate.whole_job,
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
    rounds: int = 3,
    only: str = "",
    peer_epochs: int = 1,
) -> None:
    """Run some suites, which share one dataset, the models trained on it, and one run of gensim.

    Args:
        corpus: A folder of .txt.gz files, one paragraph a line.
        lists: The folder of word lists.
        suites: What to measure.
        work: A folder for datasets and models.
        heldout: Text for the perplexity suite.
        tokenizer: The corpus's tokenizer.
        baseline: The command of another release, to time beside this one.
        copies: Of the corpus, for billion-words and spark-prepare. Default: enough for a billion
            words; and ten.
        rounds: Of timed runs, whose medians are given.
        only: A pattern. whole-job runs only the rows whose names hold it.
        peer_epochs: Of gensim, that whole-job times. With all five, it is also scored.
    """
    bench = Bench(
        corpus=corpus.resolve(),
        lists=lists.resolve(),
        work=work.resolve(),
        heldout=heldout,
        tokenizer=tokenizer,
        baseline=shlex.split(baseline),
        copies=copies,
        rounds=rounds,
        only=only,
        peer_epochs=peer_epochs,
    )
    print(f"{core_count()} cores, {platform.platform()}, Python {platform.python_version()}")
    failed = []
    for name in suites:
        print(f"\n## {name}\n", flush=True)
        try:
            SUITES[name](bench)
        except (Exception, SystemExit):  # go on, or the others would have to wait for gensim again
            traceback.print_exc()
            failed.append(name)
    if failed:
        raise SystemExit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    cyclopts.run(main)
