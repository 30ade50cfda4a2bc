"""Scores a model on the val split while it trains."""

import time
from itertools import islice

import numpy as np

from ..dataset.reader import Frame
from ..errors import InputError
from ..listener import Listener
from .loading import Source
from .loop import VALIDATIONS
from .predictor import Predictor
from .record import Record
from .scoring import Scorer

_MOST_FRAMES = 1000
_COST = 0.03  # of the training's time
_HEADLINES = (
    "map50",
    "map",
    "accuracy_5_symmetric",
    "accuracy_15_symmetric",
    "accuracy_25_symmetric",
    "add_recall",
    "adds_auc",
)


class Validation:
    """On the same frames each time: as many as the first time has time for."""

    def __init__(self, predictor: Predictor, training: Source, record: Record, listener: Listener) -> None:
        self._predictor, self._dataset, self._record, self._listener = predictor, training.dataset, record, listener
        self._frames: list[Frame] | None = None if "val" in self._dataset.splits and training.split != "val" else []

    def __call__(self) -> dict[str, float]:
        scorer = Scorer(self._predictor, self._dataset.models, self._record.settings.model == "posecnn")
        try:
            if self._frames is None:
                self._frames = self._first_time(scorer)
            else:
                for frame in self._frames:
                    scorer.add(frame)
        except InputError as error:
            self._frames = []
            self._listener.say(f"Going on without validation: {error}")
            return {}
        scores = scorer.scores()
        return {name: scores[name] for name in _HEADLINES if name in scores}

    def _first_time(self, scorer: Scorer) -> list[Frame]:
        source, progress = Source.of(self._dataset, "val", self._record.objects), self._record.progress
        frames = list(islice(source.shuffled(np.random.default_rng(0)), _MOST_FRAMES))
        deadline_s = time.monotonic() + _COST * progress.stepping_seconds / progress.share / VALIDATIONS
        for count, frame in enumerate(frames, 1):
            scorer.add(frame)
            if time.monotonic() > deadline_s:
                return frames[:count]
        return frames
