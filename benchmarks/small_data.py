"""Aligning and shrinking, on the small corpora beside LISTS and on the bench's own."""

import gzip

import numpy as np
from harness import Bench, header, row

import wordgauss


def aligned_classifier(bench: Bench) -> None:
    """Yesterday's model lacks a tenth of today's text, and has another seed."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold

    from wordgauss.integrations.sklearn import TextEmbedder

    file = bench.lists.parent / "small" / "subjectivity.tsv.gz"
    lines = gzip.decompress(file.read_bytes()).decode().splitlines()
    labels, texts = np.array([line.split("\t") for line in lines], object).T
    scores = []
    for seed in range(3):
        some = np.random.default_rng(seed).permutation(texts)[: len(texts) * 10 // 11]
        old, new = (wordgauss.fit(t, dim=100, seed=s) for t, s in ((some, seed), (texts, seed + 9)))
        for fitted, held in StratifiedKFold(3, shuffle=True, random_state=0).split(texts, labels):
            embedder = TextEmbedder(old).fit(texts[fitted])
            for before, after in (
                (embedder.transform, embedder.with_model(new).transform),
                (old.embed, new.aligned_to(old).embed),
                (old.embed, new.embed),
            ):
                classifier = LogisticRegression().fit(before(texts[fitted]), labels[fitted])
                scores += [classifier.score(f(texts[held]), labels[held]) for f in (before, after)]
    header("accuracy, %", "with its own model", "with the new one")
    names = "`TextEmbedder.with_model`", "`embed`, aligned", "`embed`, not aligned"
    for name, both in zip(names, 100 * np.reshape(scores, (-1, 3, 2)).mean(0), strict=True):
        row(name, *both)


def shrunk(bench: Bench) -> None:
    model, folder = bench.trained(finished=True, dim=300), bench.fresh("shrunk")
    wordgauss.export(model, "word2vec-binary", folder / "vectors.bin")
    small = wordgauss.shrink(model, folder / "small", precision="int8", subwords=False)
    sizes = [(folder / name).stat().st_size for name in ("small/embeddings.arrow", "vectors.bin")]
    words = model.index_to_key[::20]
    lists = [np.reshape(one.neighbors(words)["neighbor"], (-1, 10)) for one in (model, small)]
    kept = np.mean([len(set(a) & set(b)) for a, b in zip(*lists, strict=True)])
    header("MB", "of word2vec's binary file", "of ten neighbours kept, %")
    row(sizes[0] / 1e6, f"{sizes[0] / sizes[1]:.2f}", 10 * kept)
