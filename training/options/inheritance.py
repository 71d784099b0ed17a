"""The settings that --init-from and --align-to bring with them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from wordgauss.embeddings.alignment import check_comparable, shared_rows
from wordgauss.errors import WordgaussError
from wordgauss.formats.dataset import Dataset
from wordgauss.formats.model_files import EMBEDDINGS, finished_model, read_record, refuse_damage
from wordgauss.formats.recipes import UNFINISHED, dataset_settings, model_settings
from wordgauss.query.model import load
from wordgauss.settings import TEXT_RULES, TrainSettings, flag
from wordgauss.storage.locations import Location
from wordgauss.training.earlier import Earlier, vectors_in
from wordgauss.training.models import MODELS
from wordgauss.training.models.gaussian.defaults import update_epochs_for

# What the earlier model's rows are, which cannot change.
_SHAPE = ("model", "energy", "covariance", "dim", "components", "separate_contexts")
# How they were trained and finished, which the user may change.
_SCALE = ("initial_variance", "variance_range", "margin", "rate", "variance_rate", "weight_rate")
_STEPS = (*UNFINISHED, "max_senses", "sense_threshold")


def inherited(settings: TrainSettings, dataset: Dataset | None) -> TrainSettings:
    """With the shape of the --init-from model, and its other settings for those that are unset."""
    settings = _inherited(settings, dataset)
    if dataset:
        earlier = Earlier(str(settings.init_from), dataset.rules)
        shared_words, _ = shared_rows(dataset.vocabulary(), earlier.table)
        if not len(shared_words):
            raise WordgaussError(
                f"the text has none of the words of {settings.init_from}, so nothing would place "
                "its own among them; train it without --init-from"
            )
        usual_epochs = update_epochs_for(dataset.counts["tokens"], int(earlier.counts.sum()))
        settings = replace(settings, epochs=settings.epochs or usual_epochs)
    return settings


def _inherited(settings: TrainSettings, dataset: Dataset | None) -> TrainSettings:
    start = Location.of(str(settings.init_from))
    if start.exists() and not start.is_folder():
        return _from_vectors(settings, start)
    folder = finished_model(start)
    record = read_record(folder)
    refuse_damage(folder)
    if not record["settings"]:  # other tools' vectors, which were loaded and saved
        return _from_vectors(settings, folder / EMBEDDINGS)

    before = model_settings(record["settings"])
    if "init_from" not in MODELS[before["model"]].options:
        raise WordgaussError(
            f"--init-from takes a distribution model or a file of vectors; "
            f"{folder} is {before['model']}"
        )
    for name in _SHAPE:
        if getattr(settings, name) not in (None, before[name]):
            raise WordgaussError(f"{folder} has {flag(name)} {before[name]}, which cannot change")
    if dataset:
        _refuse_other_text_rules(dataset, record, folder)

    unset = {
        name: before[name]
        for name in (*_SHAPE, *_SCALE, *_STEPS)
        if getattr(settings, name) is None
    }
    if settings.breadth == "learned":  # which turns --refine off, here as anywhere
        unset.pop("refine", None)
    return replace(settings, **unset, init_from=str(folder))


def _refuse_other_text_rules(dataset: Dataset, record: Mapping[str, Any], folder: Location) -> None:
    """A dataset that was cut in another way than the model's would not have the model's words."""
    earlier = dataset_settings(record["dataset"]["settings"])
    present = dataset_settings(dataset.settings)
    for name in TEXT_RULES:
        if present[name] != earlier[name]:
            raise WordgaussError(
                f"{folder} has {flag(name)} {earlier[name]}; give prepare the same --init-from"
            )


def _from_vectors(settings: TrainSettings, file: Location) -> TrainSettings:
    """With the dimensions of a file of vectors, which has no other settings to bring."""
    vectors = vectors_in(file)
    if not vectors.distributions.is_point:
        raise WordgaussError(
            f"--init-from takes the folder of a distribution model, with the settings that it was "
            f"trained with; {file} has none"
        )
    if settings.dim not in (None, vectors.vector_size):
        raise WordgaussError(f"{file} has --dim {vectors.vector_size}, which cannot change")
    if settings.model and "init_from" not in MODELS[settings.model].options:
        raise WordgaussError(f"--init-from does not apply to --model {settings.model}")
    return replace(settings, dim=vectors.vector_size, init_from=str(file))


def alignable(settings: TrainSettings, dataset: Dataset | None) -> TrainSettings:
    """With the dimensions of the --align-to model. What would fail after training fails here."""
    place = Location.of(str(settings.align_to))
    if place.is_folder():
        place = finished_model(place)
        refuse_damage(place)
    is_file = place.exists() and not place.is_folder()
    other = vectors_in(place) if is_file else load(place)

    shared_words = len(other)  # at most
    if dataset and not settings.init_from:  # an earlier model would add words of its own
        own_rows, _ = shared_rows(dataset.vocabulary(), other.to_arrow())
        shared_words = len(own_rows)
    dim = settings.dim or other.vector_size
    check_comparable(dim, other.vector_size, shared_words)
    return replace(settings, dim=dim, align_to=str(place))
