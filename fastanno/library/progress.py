"""How a caller follows a long command. Remarks go to the logger "fastanno"."""

from fastanno.photos.records import Failure


class Progress:
    """Shows nothing. Override what you want to see."""

    @property
    def wants_totals(self) -> bool:
        """Whether it is worth looking ahead to learn a stage's total."""
        return False

    def stage(self, name: str, total: int | None = None) -> None:
        """A stage of `total` photos or words begins, and the one before it ends."""

    def advance(self, photos: int) -> None:
        """So many more are done."""

    def downloading(self, done: int, total: int) -> None:
        """So many bytes of a pretrained model have arrived. The download ends when `done` reaches `total`."""

    def failed(self, failure: Failure) -> None:
        """A file could not be read or written; or a folder of many is gone."""
