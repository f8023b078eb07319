"""Makes a trainer's disk fail, through the library of DiskFaults.cpp."""

from dataclasses import dataclass
from pathlib import Path

from harness import BUILD

LIBRARY = BUILD / "test/runtime/trainer/checkpoint/libftc-disk-faults.so"


@dataclass
class Fault:
    """What happens at the `call`th write, sync, rename or mkdir in `folder`.

    It can `fail`, `stall` or `kill` the trainer, or the disk is `full` from then on.
    """

    folder: Path
    kind: str = ""
    call: int = 0
    exchanges: bool = True
    """Whether the file system can swap two names in one step. NFS can't."""
    log: Path | str = ""
    """A file that gets a line for each call, with its path."""

    def environment(self):
        return {
            "LD_PRELOAD": str(LIBRARY),
            "FTC_FAULT_FOLDER": str(self.folder),
            "FTC_FAULT_KIND": self.kind,
            "FTC_FAULT_CALL": str(self.call),
            "FTC_FAULT_NO_EXCHANGE": "" if self.exchanges else "1",
            "FTC_FAULT_LOG": str(self.log),
        }
