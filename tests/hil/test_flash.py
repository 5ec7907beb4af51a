"""From a blank Uno to a tracking rig: PlatformIO, avrdude and optiboot, and then the daemon."""

import contextlib
import json
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest

from looprig.demos.wheel import faded_sine
from looprig.doctor import examine
from looprig.flashing.project import Project
from looprig.simulator.avr.bridge import INSTALL_EMULATOR, has_emulator
from looprig.simulator.bench import Bench
from looprig.simulator.device import Device
from looprig.simulator.faults import USB_BRIDGES
from looprig.simulator.native_build import firmware_folder
from looprig.simulator.stack import Stack
from looprig.simulator.terminal import Terminal
from looprig_daemon.serial_port import SerialPort
from looprig_models import aivi
from looprig_models.plants import load_plant
from looprig_models.rotational import build_rotational
from looprig_protocol.rig import load_rig
from tests.hil.boards import make_engine
from tests.rigs import require, write_preset
from tests.rotational_scenarios import rms_without_noise
from tests.scenarios import PUBLISHED


@pytest.fixture(autouse=True)
def emulator():
    require(has_emulator(), INSTALL_EMULATOR)


class EndingTerminal(Terminal):
    ended = False

    def read(self, timeout_s):
        if self.ended:
            raise EOFError
        return super().read(timeout_s)


@contextlib.contextmanager
def serving(path, engine, lock_step, usb=None):
    """The engine stays in this process, so that what was flashed outlasts the simulator."""
    rig = load_rig(path)
    with contextlib.closing(EndingTerminal(path.parent / rig.board.port)) as terminal:
        device = Device(Bench(rig, engine, load_plant(rig)), terminal)
        if usb:
            device.inject(USB_BRIDGES[usb])

        def serve():
            with contextlib.suppress(EOFError):
                device.run_lock_step() if lock_step else device.run_paced()

        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield
        finally:
            terminal.ended = True
            thread.join()


@contextlib.contextmanager
def daemon_on(path, flash, usb=None):
    engine = make_engine("avr", load_rig(path), blank=True, reset_on_open=True)
    engine.state.flash.contents[:] = flash
    with serving(path, engine, True, usb), contextlib.closing(Stack(path)) as stack:
        stack.start_daemon()
        stack.wait_until(lambda status: status["tick"] is not None)
        yield stack.client


def flash_a_blank_uno(folder):
    """Returns the chip's flash."""
    path = write_preset("wheel", folder / "blank.toml")
    engine = make_engine("avr", load_rig(path), blank=True, reset_on_open=True)
    with serving(path, engine, lock_step=False):
        command = [sys.executable, "-m", "looprig", "flash", "--json", "--rig", str(path)]
        result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["board"] == "uno"
    return bytes(engine.state.flash.contents)


def aivi_error(folder, flash):
    """The larger axis's mean square error on a smooth trajectory of `rc`, at 10 Hz."""
    scenario = PUBLISHED["rc"]
    controller = aivi.train(scenario.rig, [scenario.log(0, ticks=3000)]).content
    t = np.arange(300) / 10
    path = np.column_stack([1.1 * np.sin(0.3 * t) ** 3, -0.9 * np.sin(0.2 * t) ** 3])
    with daemon_on(write_preset("rc", folder / "rig.toml"), flash) as client:
        client.load(controller)
        client.arm()
        run = client.run(path)
        assert (run.mode[5:] == 2).all()
    return max(run.mse.values())


def wheel_error(folder, flash, duration_s=9):
    """The delay that doctor recommends through 4 ms bursts, and the RMS error at it in mrad."""
    path = write_preset("wheel", folder / "rig.toml")
    with daemon_on(path, flash, usb="uno") as client:
        delay = examine(path, seconds=1).delay_ticks
        write_preset("wheel", path, {"delay_ticks": delay})
        client.reload()
        client.load(build_rotational(load_rig(path)))
        client.arm()
        run = client.run(faded_sine(client.rig, 2.5, 2.0, duration_s))
        assert (run.mode[50:] == 2).all()
    return delay, rms_without_noise(run.error[6000:-500, 0])


def test_a_flashed_uno_runs_aivi_and_the_rotational_controller(tmp_path):
    flash = flash_a_blank_uno(tmp_path)
    rc, (delay, wheel) = aivi_error(tmp_path, flash), wheel_error(tmp_path, flash)
    print(f"rc: MSE {rc:.2g}; wheel: {wheel:.2g} mrad at delay_ticks = {delay}")
    assert rc < 3e-4 and wheel < 1 and 5 <= delay <= 8


def test_pio_run_builds_the_four_avr_boards():
    project = Project(1_000_000, offline=True)
    project.build()
    for board in ("uno", "nano", "mega", "leonardo"):
        assert project.image(board).stat().st_size > 10_000


def test_a_daemon_lets_go_for_flashing_and_returns_unless_it_is_armed(start, cli):
    stack = start("wheel", "--engine", "avr", "--reset-on-open", lock_step=False)
    stack.client.arm()
    assert "armed" in cli("flash", status=1).stderr
    stack.client.stop()
    assert "answers" in cli("flash").stdout
    stack.wait_until(lambda status: status["mode"] == "safe")


def test_failures_are_explained(tmp_path, cli):
    path = write_preset("wheel", tmp_path / "rig.toml")
    assert "does not exist" in cli("flash", "--port", "absent", status=1).stderr
    # Without its reset line the board never enters its bootloader.
    with serving(path, make_engine("avr", load_rig(path)), lock_step=False):
        assert "for a nano" in cli("flash", "--old-bootloader", status=2).stderr
        with contextlib.closing(SerialPort("wheel.tty", 115_200)):
            assert "Another program holds" in cli("flash", status=1).stderr
        assert "bootloader on" in cli("flash", status=1).stderr


def test_the_firmware_builds_from_sources_that_are_read_only(tmp_path, monkeypatch):
    installed = shutil.copytree(firmware_folder(), tmp_path / "installed")
    before = sorted(installed.rglob("*"))
    for path in [*before, installed]:
        path.chmod(0o555)
    monkeypatch.setattr("looprig.flashing.project.firmware_folder", lambda: installed)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    project = Project(1_000_000, offline=True)
    assert project.image("uno").exists() and sorted(installed.rglob("*")) == before
    # Permissions do not bind root, so the folder that PlatformIO was given is checked too.
    (settings,) = project.folder.rglob("platformio.ini")
    assert settings.stat().st_mode & settings.parent.stat().st_mode & 0o200
