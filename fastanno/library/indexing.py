"""The command `index`: mend the store, read what is new, compact, and fit what is out of date."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from fastanno.errors import InputError, StoreError
from fastanno.library.configuring import features_of
from fastanno.library.describing import totals
from fastanno.library.evaluating import cross_validated
from fastanno.library.fitting import fit_method
from fastanno.library.predictor import Predictor
from fastanno.library.results import IndexReport
from fastanno.library.running import Run
from fastanno.library.scanning import Scan, merge_store
from fastanno.library.sources import FileSource
from fastanno.store.manifest import Manifest, read_manifest
from fastanno.store.snapshot import Snapshot
from fastanno.store.writer import Writer

_ALWAYS_VERIFIED_BYTES = 256 << 20  # of a whole store
_DEAD_ROWS_TOLERATED = 0.25  # of a shard


def _mend(writer: Writer, has_sources: bool, verify: bool) -> None:
    store = writer.snapshot
    catalogue = store.manifest.catalogue
    if catalogue and not has_sources and (damage := store.files[catalogue.name].damage(thorough=True)):
        raise StoreError(
            f"{store.folder / catalogue.name} {damage}. It lists the store's photos and keywords: "
            "run index again with all the folders and label files that the store was made from."
        )
    writer.forget_damaged(thorough=verify or store.size <= _ALWAYS_VERIFIED_BYTES)


def index(
    folder: Path,
    sources: Sequence[FileSource | Snapshot],
    configure: Callable[[Manifest], None],
    run: Run,
    *,
    prune: bool,
    verify: bool,
) -> IndexReport:
    if not sources:
        read_manifest(folder)  # with nothing to add, no store is made
    if not folder.exists():
        configure(Manifest())  # nor if the settings are wrong
    tally: Counter[str] = Counter()
    with Writer(folder) as writer:
        _mend(writer, bool(sources), verify)
        configure(writer.manifest)
        features = features_of(writer.manifest)
        for source in sources:
            if isinstance(source, Snapshot):
                merge_store(writer, source, features, tally)
        Scan(writer, features, run, tally).update([s for s in sources if isinstance(s, FileSource)], prune)
        if not len(writer.snapshot.catalogue) and not run.failures and not tally:
            places = [source.path for source in sources if isinstance(source, FileSource)]
            raise InputError(f"found no photos in {', '.join(places) or folder}")

        fitted = [name for name in writer.manifest.methods if fit_method(writer, name, run)]
        writer.keep_features([feature.key for feature in features])
        if tally["pruned"] or tally["changed"] or fitted:
            writer.drop_dead_rows(0 if prune else _DEAD_ROWS_TOLERATED)
        writer.commit()

    store = writer.snapshot
    return IndexReport(
        *totals(store),
        **{name: tally[name] for name in ("added", "changed", "moved", "missing", "pruned", "decoded")},
        fitted=[cross_validated(Predictor(store, name), longest=1, min_relevant=2) for name in fitted],
        failures=run.failures,
    )
