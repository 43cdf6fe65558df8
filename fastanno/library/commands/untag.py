"""The command `untag`. It uses no store."""

from collections.abc import Sequence

from fastanno.library.commands.write_xmp import applied, change_of, planned
from fastanno.library.pipeline.run import Run
from fastanno.library.pipeline.sources import FileSource
from fastanno.library.results import SidecarChange, SidecarReport
from fastanno.parallel import map_threads
from fastanno.photos.find import find_listed
from fastanno.photos.metadata.sidecars import Edit, clear_leftovers, plan_untag
from fastanno.photos.records import Failure, Found
from fastanno.settings import Options
from fastanno.store.snapshot import Snapshot


def untag(sources: Sequence[FileSource | Snapshot], run: Run, dry_run: bool) -> SidecarReport:
    photos: dict[str, Found | Failure] = {}
    for source in sources:
        if isinstance(source, Snapshot):
            photos |= {found.path: found for found in find_listed(source.photos.paths.tolist())}
        else:
            photos |= {found.path: found for found, _ in source.entries(Options())}

    def edit(found: Found | Failure) -> tuple[list[Edit], list[Failure]]:
        return applied(found if isinstance(found, Failure) else planned((found, plan_untag)), dry_run)

    clear_leftovers(() if dry_run else photos)
    run.progress.stage("Editing sidecars", len(photos))
    changes: list[SidecarChange] = []
    for done, failures in map_threads(edit, photos.values(), run.workers):
        changes += map(change_of, done)
        run.fail(failures)
        run.progress.advance(1)
    return SidecarReport(changes, run.failures)
