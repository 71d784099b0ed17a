"""Spark and Ray on hosts that share only an object store, 30 ms away."""

import json
import sys
import time
from itertools import product
from pathlib import Path
from typing import Any

import pyspark
from harness import AS_TRAINED, PREPARE, WORDGAUSS, Bench, header, row
from network import Host, Network

import wordgauss

SMALL_FILES = 1000


def _prepare(network: Network, host: Host, corpus: object, out: str, *more: Any) -> tuple:
    """The seconds, the requests to the store, and the dataset's id."""
    started, before = time.perf_counter(), network.requests
    host.run(*WORDGAUSS, "prepare", corpus, "--out", out, *PREPARE, *more)
    cost = time.perf_counter() - started, network.requests - before
    return *cost, json.loads(host.run(*WORDGAUSS, "info", out, "--json"))["id"]


def object_store(bench: Bench) -> None:
    """prepare with its corpus and its output in the store, against both on a disk."""
    small, lines = bench.fresh("small-files"), bench.text.splitlines(keepends=True)
    for n in range(SMALL_FILES):
        (small / f"{n}.txt").write_bytes(b"".join(lines[n::SMALL_FILES]))
    header("corpus", "engine", "disk, s", "store, s", "store / disk", "requests")
    corpora = {"as given": bench.corpus, "in 1,000 files": small}
    for (name, corpus), engine in product(corpora.items(), ("spark", "local")):
        with Network() as network:
            host, on = network.host("client"), ("--engine", engine)
            host.copy(corpus, "s3://words/text")
            disk, _, expected = _prepare(network, host, corpus, str(bench.fresh("on-disk")), *on)
            store, requests, found = _prepare(network, host, "s3://words/text", "s3://words/a", *on)
        assert found == expected
        row(name, engine, disk, store, f"{store / disk:.2f}", requests)


def spark_master(network: Network, workers: list[Host]) -> str:
    master, home = network.host("master"), Path(pyspark.__file__).parent
    url = f"spark://{master.address}:7077"
    daemon = "env", f"SPARK_HOME={home}", home / "bin" / "spark-class"
    program = "org.apache.spark.deploy.master.Master"
    master.start(*daemon, program, "--host", master.address, ready="ALIVE")
    for host in workers:
        size = "--cores", 1, "--memory", "2g", "--work-dir", host.folder / "spark"
        program = "org.apache.spark.deploy.worker.Worker"
        host.start(*daemon, program, *size, url, ready="Successfully registered")
    return url


def apart(bench: Bench) -> None:
    expected = json.loads((bench.dataset / "manifest.json").read_text())["id"]
    header("", "on two hosts", "on one")
    with Network() as network:
        workers, driver = [network.host(name) for name in ("one", "two")], network.host("driver")
        driver.env["PYSPARK_PYTHON"] = sys.executable
        driver.copy(bench.corpus, "s3://words/text")
        master = "--master", spark_master(network, workers)
        found = _prepare(network, driver, "s3://words/text", "s3://words/data", *master)[2]
        row("the dataset's id", found, expected)
        head, scores = network.ray_head(workers), []
        for seed in range(3):
            options = "--address", f"{head.address}:6379", "--workers", 2, "--seed", seed
            head.run(
                *WORDGAUSS,
                "train",
                "s3://words/data",
                "--out",
                f"s3://words/{seed}",
                *options,
                *AS_TRAINED,
            )
            folder = bench.fresh("from-hosts")
            head.copy(f"s3://words/{seed}/embeddings.arrow", folder / "embeddings.arrow")
            models = wordgauss.load(folder / "embeddings.arrow"), bench.trained(seed=seed)
            scores.append([bench.score(model) for model in models])
    row("mean score, three seeds", *(f"{sum(each) / 3:.2f}" for each in zip(*scores, strict=True)))
