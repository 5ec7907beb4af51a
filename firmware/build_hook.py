"""Puts the firmware's sources in the wheel and, given a C++ compiler, the simulated board."""

import runpy
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class FirmwareHook(BuildHookInterface):
    def initialize(self, version, build_data):
        root = Path(self.root)
        native = runpy.run_path(str(root / "host/looprig/simulator/native_build.py"))
        if version != "editable":
            for source in native["firmware_files"](root / "firmware"):
                inside = source.relative_to(root / "firmware").as_posix()
                build_data["force_include"][str(source)] = f"looprig/firmware_sources/{inside}"
        try:
            library = native["build_native_core"](root / "firmware", root / "firmware/.build")
        except OSError as error:
            self.app.display_warning(f"The simulated board was not built: {error}")
            return
        if version != "editable":
            build_data["force_include"][str(library)] = (
                f"looprig/firmware_sources/.build/{library.name}"
            )
            build_data.update(pure_python=False, infer_tag=True)
