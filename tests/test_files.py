import errno
import os
import stat
import subprocess
import sys

import pytest

from fastanno.files import discard_abandoned, replacing


def replace(path, **options):
    with replacing(path, **options) as file:
        file.write(b"new")
    status = path.stat()
    assert path.read_text() == "new"
    return status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)


@pytest.fixture
def old(tmp_path):
    (path := tmp_path / "a").write_text("old")
    path.chmod(0o640)
    return path


def refuse(*arguments):
    raise OSError(errno.EPERM, "Operation not permitted")


@pytest.mark.skipif(os.name != "posix" or os.getuid() != 0, reason="only root may give a file away")
def test_the_owner_and_group_stay(old, tmp_path, monkeypatch):
    os.chown(old, 1234, 1235)
    assert replace(old) == replace(tmp_path / "b", like=old) == (1234, 1235, 0o640)
    monkeypatch.setattr(os, "chown", refuse)
    assert replace(tmp_path / "c", like=old) == (0, 0, 0o600)


def test_extended_attributes_stay(old):
    try:
        os.setxattr(old, "user.xdg.tags", b"kept")
    except (AttributeError, OSError):
        pytest.skip("no extended attributes here")
    replace(old)
    assert os.getxattr(old, "user.xdg.tags") == b"kept"


def test_a_share_that_refuses_to_change_modes(old, monkeypatch):
    old.chmod(0o777)
    for name in "chmod", "chown", "listxattr":
        monkeypatch.setattr(os, name, refuse, raising=False)
    replace(old)


def test_a_private_file_is_private_while_it_is_written(old):
    with replacing(old) as file:
        file.write(b"new")
        assert not os.stat(file.name).st_mode & 0o007


def test_only_a_dead_process_loses_its_temporary_file(old, tmp_path):
    script = "import sys; from fastanno.files import replacing\nwith replacing(sys.argv[1]): print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script, old], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with replacing(old) as own:
            own.write(b"new")
            discard_abandoned(tmp_path)
            assert len(os.listdir(tmp_path)) == 3
        other.kill()
        other.wait()
    discard_abandoned(tmp_path)
    assert os.listdir(tmp_path) == ["a"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_device_is_named():
    with pytest.raises(OSError) as raised, replacing("/dev/full") as file:
        file.write(b"new")
    assert raised.value.filename == "/dev/full"
