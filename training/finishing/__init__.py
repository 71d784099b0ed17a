"""From the table that training leaves to the model that is stored. docs/models.md has the steps."""

from concurrent.futures import Executor, ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from wordgauss.energies import Density
from wordgauss.formats import findings
from wordgauss.formats.dataset import NO_WORD
from wordgauss.formats.model_files import (
    CONTEXT_EMBEDDINGS,
    EMBEDDINGS,
    column_array,
    embedding_table,
    metadata_of,
    read_embeddings,
    read_record,
    write_model,
)
from wordgauss.formats.storage import Location
from wordgauss.query.distributions import Distributions, unit
from wordgauss.spelling.plurals import singulars
from wordgauss.system.environment import core_count
from wordgauss.training.finishing.breadth import breadths, mean_length
from wordgauss.training.finishing.contexts import read_contexts, second_estimate
from wordgauss.training.finishing.means import improved
from wordgauss.training.finishing.patterns import believable, count_patterns
from wordgauss.training.finishing.senses import Senses, find_senses
from wordgauss.training.models.gaussian.defaults import GaussianSettings
from wordgauss.training.models.gaussian.warm_start import Heritage, WarmStart
from wordgauss.training.plan import TRAINED, Plan

GaussianPlan = Plan[GaussianSettings]
WORK = "_finishing"
_MOST_THREADS = 8  # each holds a shard


def _changed(
    table: pa.Table, arrays: dict[str, np.ndarray], added: dict[str, pa.Array]
) -> pa.Table:
    new = embedding_table(table, arrays, metadata_of(table))
    columns = {name: (new if name in arrays else table)[name] for name in table.column_names}
    return pa.table(columns | added, metadata=table.schema.metadata)


def _split(table: pa.Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each mean as length * (the word's direction + the component's offset)."""
    distributions = Distributions(table)
    centres = distributions.centres(slice(None))[:, None]
    lengths = np.linalg.norm(centres, axis=2, keepdims=True).clip(1e-30)
    return lengths, (centres / lengths)[:, 0], (distributions.means - centres) / lengths


def _with_better_means(
    table: pa.Table,
    estimate: np.ndarray | None,
    subwords: bool,
    heritage: Heritage | None,
    pool: Executor,
) -> pa.Table:
    lengths, trained, offsets = _split(table)
    directions, frame, spelling = improved(table, trained, estimate, subwords, pool)
    if heritage:
        directions = np.where(heritage.old_rows[:, None] == NO_WORD, directions, trained)
    added = {} if spelling is None else {findings.SPELLING: findings.spelling_column(spelling)}
    return _changed(table, {"means": lengths * (directions[:, None] + offsets @ frame)}, added)


def _keep_earlier_senses(senses: Senses, heritage: Heritage) -> None:
    """For the words that were mostly seen in the earlier text."""
    earlier, kept = heritage.table, np.flatnonzero(heritage.old_shares > 0.5)
    rows = heritage.old_rows[kept]
    senses.offsets[kept] = _split(earlier)[2][rows]
    senses.weights[kept] = column_array(earlier, "weights")[rows]
    senses.ambiguity[kept] = column_array(earlier, findings.AMBIGUITY)[rows]
    for word, row in zip(kept.tolist(), rows, strict=True):
        senses.classifiers.pop(word, None)
        if (classifier := findings.classifier_of(earlier, row)) is not None:
            senses.classifiers[word] = classifier


def _with_senses(
    plan: GaussianPlan, table: pa.Table, heritage: Heritage | None, pool: Executor
) -> pa.Table:
    lengths, directions, offsets = _split(table)
    if heritage:  # an old word moves too little for training to part its components
        offsets[heritage.old_rows != NO_WORD] *= 0.01
    counts = table["count"].to_numpy()
    senses = find_senses(plan.dataset, directions, offsets, counts, plan.settings.seed, pool)
    if heritage and findings.AMBIGUITY in heritage.table.column_names:
        _keep_earlier_senses(senses, heritage)
    means = lengths * (directions[:, None] + senses.offsets)
    added = {
        findings.AMBIGUITY: pa.array(senses.ambiguity, pa.float32()),
        findings.CUES: findings.cues_column(senses.classifiers, len(table)),
    }
    return _changed(
        table, {"means": means, "weights": findings.stored_weights(senses.weights)}, added
    )


def _with_breadth(
    plan: GaussianPlan,
    table: pa.Table,
    gains: np.ndarray,
    heritage: Heritage | None,
    pool: Executor,
) -> pa.Table:
    words, counts = table["word"].combine_chunks(), table["count"].to_numpy()
    learned = Distributions(table)
    directions = unit(learned.centres(slice(None)))
    singular = singulars(words, counts, directions)
    examples = believable(count_patterns(plan.dataset, words, pool), counts, directions, singular)
    wanted = breadths(gains, examples, singular)
    if heritage and findings.EXAMPLES in heritage.table.column_names:
        examples += findings.examples_in(heritage.table, words)
        before = Distributions(heritage.table).breadths(heritage.old_rows)
        wanted = wanted ** (1 - heritage.old_shares) * before**heritage.old_shares
    scales = wanted[:, None] / learned.component_breadths(slice(None))
    arrays = {
        # The trained lengths follow frequency, and would blur the divergences.
        "means": unit(learned.means) * mean_length(learned.dim),
        "covariances": (learned.covariances.T * scales.T).T,
    }
    return _changed(
        table, arrays, {findings.EXAMPLES: findings.examples_column(examples, table["word"])}
    )


def _with_absent_words_as_they_were(table: pa.Table, heritage: Heritage, present: int) -> pa.Table:
    arrays = {name: column_array(table, name).copy() for name in Density._fields}
    for name, values in arrays.items():
        values[present:] = column_array(heritage.table, name)[heritage.old_rows[present:]]
    return _changed(table, arrays, {})


def _finished(
    plan: GaussianPlan, table: pa.Table, heritage: Heritage | None, threads: int
) -> pa.Table:
    """The dataset's words come first in `table`, in their own order."""
    settings, estimate = plan.settings, None
    is_informed = settings.breadth == "information"
    moves_all = settings.refine and not heritage  # an earlier model's words keep their axes
    with ThreadPoolExecutor(min(threads, _MOST_THREADS)) as pool:
        if is_informed or moves_all:
            trained = _split(table)[1]
            centred = unit(trained - trained.mean(0))
            gains, sums = read_contexts(
                plan.dataset, centred if moves_all else centred[:, :0], pool
            )
            estimate = second_estimate(sums, centred) if moves_all else None
            del trained, centred, sums
        if moves_all or settings.subwords:
            table = _with_better_means(table, estimate, settings.subwords, heritage, pool)
        if settings.refine and settings.components > 1:
            table = _with_senses(plan, table, heritage, pool)
        if is_informed:
            table = _with_breadth(plan, table, gains, heritage, pool)
    if heritage and heritage.table.column_names == table.column_names:
        return _with_absent_words_as_they_were(table, heritage, plan.words)
    return table


def finish(plan: GaussianPlan, draft: Location, engine: object, reporter: object) -> None:
    files, earlier = {}, WarmStart(plan) if plan.settings.init_from else None
    for role, name in enumerate(
        [EMBEDDINGS, CONTEXT_EMBEDDINGS][: plan.settings.objective.layout.tables]
    ):
        files[name] = table = read_embeddings(plan.out / TRAINED / name)
        if earlier:
            arrays = {column: column_array(table, column) for column in Density._fields}
            files[name] = embedding_table(
                *earlier.with_absent_words(role, table, arrays), plan.metadata()
            )
    heritage = earlier.heritage(files[EMBEDDINGS]) if earlier else None
    files[EMBEDDINGS] = _finished(
        plan, files[EMBEDDINGS], heritage, plan.runtime.threads or core_count()
    )
    files = {name: earlier.by_count(rows) for name, rows in files.items()} if earlier else files
    write_model(draft, files, {**read_record(plan.out / TRAINED), **plan.recipe})
