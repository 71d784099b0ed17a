"""From the table that training leaves to the model that is stored. docs/models.md has the steps."""

from concurrent.futures import Executor, ThreadPoolExecutor

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from wordgauss.formats import findings
from wordgauss.formats.model_files import embedding_table, metadata_of
from wordgauss.query.cues import Cues
from wordgauss.query.distributions import Distributions, unit
from wordgauss.spelling.plurals import singulars
from wordgauss.training.models.gaussian.defaults import GaussianSettings
from wordgauss.training.models.gaussian.finishing.breadth import breadths, mean_length
from wordgauss.training.models.gaussian.finishing.contexts import read_contexts, second_estimate
from wordgauss.training.models.gaussian.finishing.means import improved
from wordgauss.training.models.gaussian.finishing.patterns import believable, count_patterns
from wordgauss.training.models.gaussian.finishing.senses import Senses, find_senses
from wordgauss.training.models.gaussian.warm_start import Heritage
from wordgauss.training.plan import Plan


def _with_earlier_senses(senses: Senses, heritage: Heritage) -> Senses:
    """A word that was mostly seen in the earlier text keeps the senses that it had there."""
    earlier = heritage.table
    if findings.AMBIGUITY in earlier.column_names:
        kept = np.flatnonzero(heritage.old_shares > 0.5)
        rows, table = heritage.old_rows[kept], Distributions(earlier)
        centres = table.centres(rows)[:, None]
        senses.offsets[kept] = (table.means[rows] - centres) / np.linalg.norm(
            centres, axis=2, keepdims=True
        )
        senses.weights[kept] = table.weights[rows]
        senses.ambiguity[kept] = earlier[findings.AMBIGUITY].to_numpy()[rows]
        for word, row in zip(kept.tolist(), rows, strict=True):
            senses.classifiers.pop(word, None)
            if (classifier := findings.classifier_of(earlier, row)) is not None:
                senses.classifiers[word] = classifier
    return senses


def _generality(
    plan: Plan,
    table: pa.Table,
    directions: np.ndarray,
    gains: np.ndarray,
    heritage: Heritage | None,
    pool: Executor,
) -> tuple[np.ndarray, csr_array]:
    """Each word's breadth, and its examples."""
    words, counts = table["word"].combine_chunks(), table["count"].to_numpy()
    singular = singulars(words, counts, directions)
    examples = believable(count_patterns(plan.dataset, words, pool), counts, directions, singular)
    found = breadths(gains, examples, singular)
    if heritage and findings.EXAMPLES in heritage.table.column_names:
        examples += findings.examples_in(heritage.table, words)
        before = Distributions(heritage.table).breadths(heritage.old_rows)
        found = found ** (1 - heritage.old_shares) * before**heritage.old_shares
    return found, examples


def _finish(
    plan: Plan[GaussianSettings], table: pa.Table, heritage: Heritage | None, pool: Executor
) -> pa.Table:
    settings, learned, columns = plan.settings, Distributions(table), {}
    centres, covariances, weights = (
        learned.centres(slice(None)),
        learned.covariances,
        learned.weights,
    )
    lengths = np.linalg.norm(centres, axis=1)[:, None, None].clip(1e-30)
    trained, offsets = unit(centres), (learned.means - centres[:, None]) / lengths
    is_informed = settings.breadth == "information"
    is_refined = settings.refine and not heritage  # an earlier model's words stay where they are

    estimate = None
    if is_informed or is_refined:
        centred = unit(trained - trained.mean(0))
        contexts = read_contexts(plan.dataset, centred if is_refined else centred[:, :0], pool)
        estimate = second_estimate(contexts.sums, centred) if is_refined else None
    directions, frame, spelling = improved(table, trained, estimate, settings.subwords, pool)
    if heritage:
        directions = np.where(heritage.old_rows[:, None] >= 0, trained, directions)
    if spelling is not None:
        columns[findings.SPELLING] = findings.spelling_column(spelling)

    if settings.refine and settings.components > 1:
        cues, centred = (
            Cues(directions, table["count"].to_numpy()),
            unit(directions - directions.mean(0)),
        )
        senses = find_senses(plan.dataset, centred, offsets @ frame, cues, settings.seed, pool)
        offsets, weights, ambiguity, classifiers = (
            _with_earlier_senses(senses, heritage) if heritage else senses
        )
        weights = findings.stored_weights(weights)
        columns[findings.AMBIGUITY] = pa.array(ambiguity, pa.float32())
        columns[findings.CUES] = findings.cues_column(classifiers, len(table))
    means = directions[:, None] + offsets

    if is_informed:
        wanted, examples = _generality(plan, table, directions, contexts.gains, heritage, pool)
        scales = wanted[:, None] / learned.component_breadths(slice(None))
        covariances = (covariances.T * scales.T).T
        # The trained lengths follow frequency, and would blur the divergences.
        means, lengths = unit(means), np.float32(mean_length(settings.dim))
        columns[findings.EXAMPLES] = findings.examples_column(examples, table["word"])
    arrays = {"means": means * lengths, "covariances": covariances, "weights": weights}
    finished = embedding_table(table, arrays, metadata_of(table))
    for name, column in columns.items():
        finished = finished.append_column(name, column)
    return finished


def finish(
    plan: Plan[GaussianSettings], table: pa.Table, heritage: Heritage | None, threads: int
) -> pa.Table:
    """The dataset's words come first in `table`, in their own order."""
    settings = plan.settings
    if not (settings.subwords or settings.refine or settings.breadth == "information"):
        return table
    with ThreadPoolExecutor(min(threads, 8)) as pool:  # each holds a shard
        return _finish(plan, table, heritage, pool)
