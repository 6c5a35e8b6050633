"""Runs a program under Lambda's restrictions: python sandbox.py TMP_MEGABYTES FILE… -- ARGUMENT…

The files are mounted in /var/task, where Lambda puts a function's code, and the first of them is the program to run.
An argument that is the path of one of the files is replaced by that file's path in /var/task.
Each restriction that this machine cannot impose is left out, and named on standard error.
"""

import ctypes
import errno
import os
import platform
import resource
import socket
import struct
import sys
from collections.abc import Callable
from pathlib import Path

USER = 993
DESCRIPTORS = 1024
TASK = Path("/var/task")
NOT_IMPOSED = "Not imposed: "

FILESYSTEM = "a read-only filesystem with a small /tmp"
UNPRIVILEGED = "a user other than root"
FEW_DESCRIPTORS = "the limit on descriptors"
REFUSED_CALLS = "refused system calls"

libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: int | bytes | None) -> None:
    wide = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    if getattr(libc, function)(*wide) != 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")


def set_read_only(path: bytes, on: bool) -> None:
    mount_setattr, current_folder, recursive = 442, -100, 0x8000
    change = struct.pack("4Q", on, not on, 0, 0)
    call("syscall", mount_setattr, current_folder, path, recursive * on, change, len(change))


def enter_read_only_filesystem(megabytes: int, files: list[str]) -> None:
    user, group = os.geteuid(), os.getegid()
    os.unshare(os.CLONE_NEWNS | (os.CLONE_NEWUSER if user else 0))
    if user:
        settings = {"setgroups": "deny", "uid_map": f"{USER} {user} 1", "gid_map": f"{USER} {group} 1"}
        for name, text in settings.items():
            Path("/proc/self", name).write_text(text)
    bind, recursive, private = 0x1000, 0x4000, 0x40000
    call("mount", None, b"/", None, recursive | private, None)
    set_read_only(b"/", True)
    set_read_only(b"/proc", False)
    # The files are opened before the mounts below, which would hide any of them that lie under /var or /tmp.
    sources = {Path(file).name: os.open(file, os.O_PATH) for file in files}
    call("mount", b"tmpfs", b"/var", b"tmpfs", 0, b"mode=755")
    TASK.mkdir()
    for name, source in sources.items():
        (TASK / name).touch()
        call("mount", f"/proc/self/fd/{source}".encode(), bytes(TASK / name), None, bind, None)
    set_read_only(b"/var", True)
    call("mount", b"tmpfs", b"/tmp", b"tmpfs", 0, f"size={megabytes}m".encode())
    os.chdir(TASK)


def leave_root() -> None:
    if os.geteuid() != 0:
        return
    if Path.cwd() != TASK:
        raise OSError("another user may be unable to reach the programs")
    os.setgroups([])
    os.setgid(USER)
    os.setuid(USER)


def refuse_calls() -> None:
    """A seccomp filter that answers EPERM to prctl, to setting a resource limit and to TCP_USER_TIMEOUT."""
    if platform.machine() != "x86_64":
        raise OSError("the filter is written for x86-64")
    prctl, setrlimit, prlimit, setsockopt = 157, 160, 302, 54
    # Where the filter finds the call's number and arguments in struct seccomp_data. It loads 32 bits at a time.
    number, second_argument, third_argument = 0, 24, 32
    load, skip_unless_equal, answer = 0x20, 0x15, 0x06
    allow, refuse = 0x7FFF_0000, 0x5_0000 | errno.EPERM
    rules = [
        ({number: prctl}, refuse),
        ({number: setrlimit}, refuse),
        # prlimit both reads and sets limits. A call whose third argument is a null pointer only reads, and is
        # allowed.
        ({number: prlimit, third_argument: 0, third_argument + 4: 0}, allow),
        ({number: prlimit}, refuse),
        (
            {
                number: setsockopt,
                second_argument: socket.IPPROTO_TCP,
                third_argument: socket.TCP_USER_TIMEOUT,
            },
            refuse,
        ),
        ({}, allow),
    ]
    program = []
    for conditions, verdict in rules:
        for index, (offset, value) in enumerate(conditions.items()):
            rest_of_rule = 2 * (len(conditions) - index) - 1
            program += [(load, 0, 0, offset), (skip_unless_equal, 0, rest_of_rule, value)]
        program.append((answer, 0, 0, verdict))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in program))
    no_new_privileges, set_seccomp, filter_mode = 38, 22, 2
    call("prctl", no_new_privileges, 1, 0, 0, 0)
    call("prctl", set_seccomp, filter_mode, struct.pack("HP", len(program), ctypes.addressof(code)), 0, 0)


def impose(restriction: str, action: Callable[[], None]) -> bool:
    try:
        action()
    except (OSError, ValueError) as error:
        print(f"{NOT_IMPOSED}{restriction} ({error})", file=sys.stderr, flush=True)
        return False
    return True


def main(megabytes: str, *rest: str) -> None:
    files, arguments = list(rest[: rest.index("--")]), rest[rest.index("--") + 1 :]
    command = [files[0], *arguments]
    if impose(FILESYSTEM, lambda: enter_read_only_filesystem(int(megabytes), files)):
        command = [str(TASK / Path(each).name) if each in files else each for each in command]
    impose(UNPRIVILEGED, leave_root)
    impose(FEW_DESCRIPTORS, lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS)))
    impose(REFUSED_CALLS, refuse_calls)
    os.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
