"""A recipe on disk. Its encoding and line ends survive a save, and so does an edit made elsewhere."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from posefall.errors import InputError

_MOST_BYTES = 1_000_000


@dataclass
class RecipeFile:
    path: Path
    text: str  # as it was when last read or written
    encoding: str
    revision: int = 0  # counts the changes of other programs that were read

    @classmethod
    def read(cls, path: Path) -> "RecipeFile":
        try:
            if path.stat().st_size > _MOST_BYTES:
                raise InputError(f"{path} is larger than {_MOST_BYTES // 1000} kB, the limit for a recipe. Is it one?")
            encoding = json.detect_encoding(content := path.read_bytes())
            return cls(path, content.decode(encoding), encoding)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        except UnicodeError:
            raise InputError(f"{path} is not readable text; save it as UTF-8") from None

    @property
    def changed_on_disk(self) -> bool:
        try:
            return self.read(self.path).text != self.text
        except InputError:
            return self.path.exists()

    def write(self, text: str) -> None:
        target = self.path.resolve()
        aside = target.with_name(f".{target.name}.partial")
        try:
            aside.write_bytes(text.encode(self.encoding))
            if target.exists():
                shutil.copymode(target, aside)
            aside.replace(target)
        except OSError as error:
            raise InputError(f"cannot write {self.path}: {error.strerror}") from error
        self.text = text
