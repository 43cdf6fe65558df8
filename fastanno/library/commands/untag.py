"""The command `untag`. It uses no store."""

from collections.abc import Sequence

from fastanno.library.commands.write_xmp import apply_all, change_of, planned
from fastanno.library.pipeline.run import Run
from fastanno.library.pipeline.sources import FileSource
from fastanno.library.results import SidecarReport
from fastanno.photos.find import find_listed
from fastanno.photos.metadata.sidecars import clear_leftovers, plan_untag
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

    run.fail(found for found in photos.values() if isinstance(found, Failure))
    with_sidecars = [found for found in photos.values() if isinstance(found, Found) and found.sidecars]
    clear_leftovers(() if dry_run else photos)
    run.progress.stage("Editing sidecars", len(with_sidecars))
    plans = (planned(plan_untag, found) for found in with_sidecars)
    return SidecarReport([change_of(edit) for done in apply_all(plans, run, dry_run) for edit in done], run.failures)
