"""The viewer in a real window, under Xvfb, with real key and mouse events."""

import contextlib
import os
import re
import shutil
import signal
import subprocess

import numpy as np
import pytest
from conftest import IN_BUNDLE, eventually, write_mha
from PIL import Image, ImageGrab


def picture(path):
    return np.asarray(Image.open(path).convert("RGB"))


def panels(image):
    return image[26:-34]


def test_with_no_display_it_writes_a_picture_and_says_so(scan):
    bare = {key: value for key, value in os.environ.items() if "DISPLAY" not in key}
    reason = "no window" if IN_BUNDLE else "no display"
    assert reason in scan.run("view", "truth.mha", "--range", "0,0.04", env=bare).stderr
    assert tuple(picture(scan.folder / "truth.png")[248, 212]) == (127, 127, 127)  # water, at the first panel's centre


@pytest.fixture
def display():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    # Two things would break the test on a busy machine. By default the server resets whenever its last client leaves,
    # and refuses the viewer if that starts just then. And it repeats a key that xdotool is late to release (-r).
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-r", "-nolisten", "tcp", "-screen", "0", "1700x1000x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield ":" + server.stdout.readline().strip()
        server.terminate()


class Window:
    """Drives the window of `view`."""

    STRIP = 190

    def __init__(self, scan, display):
        self.scan, self.display = scan, display
        self.environment = {**os.environ, "DISPLAY": display}

    @contextlib.contextmanager
    def viewing(self, *words):
        command = [self.scan.program, "view", *words]
        options = {"cwd": self.scan.folder, "env": self.environment, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, **options, start_new_session=True) as self.process:
            try:
                self.id = eventually(lambda: self.do("search", "--onlyvisible", "--name", "^tomonest$").split())[0]
                self.do("windowfocus", self.id)
                yield
                self.do("key", "q")
                assert self.process.wait(60) == 0
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self.process.pid, signal.SIGKILL)

    def do(self, *words):
        return subprocess.run(
            ["xdotool", *map(str, words)], env=self.environment, capture_output=True, text=True
        ).stdout

    def point(self, x, y):
        return "mousemove", "--window", self.id, round(x), round(y)

    def drag(self, start, end):
        self.do(*self.point(*start), "mousedown", 1, *self.point(*end), "mouseup", 1)

    def screen(self):
        lines = self.do("getwindowgeometry", "--shell", self.id).split()
        left, top, width, height = (int(line.split("=")[1]) for line in lines[1:5])
        return np.asarray(ImageGrab.grab(xdisplay=self.display).convert("RGB"))[top : top + height, left : left + width]

    def shows(self, *words, row=0):
        """Its panels become those of the picture that `view` saves."""
        self.scan.run("view", *words, "--png", "expected.png")
        expected = picture(self.scan.folder / "expected.png")[482 * row :]

        def agree():
            above = self.screen()[: -self.STRIP]
            return np.array_equal(panels(above), panels(expected[: len(above)]))

        return eventually(agree)

    def changes(self, *words):
        before = self.screen()
        self.do(*words)
        return eventually(lambda: not np.array_equal(panels(self.screen()), panels(before)))

    def measured(self):
        """The flag that it has printed, and the figures."""
        flag, figures = self.process.stdout.readline().split("; ", 1)
        return flag.split(), {name: float(value) for name, value in re.findall(r"([a-z]+) (-?\d[-+.e\d]*)", figures)}


@pytest.fixture
def window(scan, display):
    return Window(scan, display)


def test_keys_and_mouse_in_a_real_window(scan, window):
    scan.volume()
    words = "volume.mha", "truth.mha", "--range", "0,0.05"
    with window.viewing(*words):
        assert window.shows(*words, "--at", "32,32,32")
        window.do(*window.point(12 + 272, 48 + 234), "click", 1)
        assert window.shows(*words, "--at", "43,37,32")
        window.do("click", "--repeat", 3, 4)
        assert window.shows(*words, "--at", "43,37,35")
        window.do("key", "Prior", "Down")
        assert window.shows(*words, "--at", "43,37,44")
        window.do("key", "2")
        assert window.shows(*words, "--at", "43,37,44", row=1)
        for keys in ("d", "1", "plus", "bracketleft", "period", "h", "h"):
            assert window.changes("key", keys)
        assert window.changes("mousedown", 3, "mousemove_relative", 60, 20, "mouseup", 3)
        window.do("key", "s")
        eventually((scan.folder / "volume.png").exists)
        saved = panels(picture(scan.folder / "volume.png"))
        assert eventually(lambda: np.array_equal(panels(window.screen()[: -window.STRIP]), saved))


def test_it_draws_at_the_windows_size_and_sets_the_greys_on_the_histogram(scan, window):
    write_mha(scan.folder / "ramp.mha", np.indices((20, 20, 400))[2], spacing=(0.05, 1, 1))
    with window.viewing("ramp.mha", "--range", "0,399"):
        window.do("windowsize", window.id, 1248, 900, "key", "y")
        assert window.shows("ramp.mha", "--range", "0,399", "--axis", "y", "--size", "1248,710")
        # The histogram is 400 pixels wide, so a pixel of it is one unit.
        window.drag((12 + 5, 820), (12 + 100, 820))
        window.drag((12 + 390, 820), (12 + 200, 820))
        assert window.shows("ramp.mha", "--range", "100,200", "--axis", "y", "--size", "1248,710")


def assert_agrees_with_measure(scan, window, name, ruler, box):
    window.do("key", "l")
    window.drag(*ruler)
    flag, shown = window.measured()
    profile = scan.json("measure", name, *flag)["profile"]
    assert [shown["length"], shown["width"]] == pytest.approx([profile["length_mm"], profile["width_mm"]], rel=1e-3)
    window.do("key", "b")
    window.drag(*box)
    flag, figures = window.measured()
    region = scan.json("measure", name, *flag)
    for key in ("count", "mean", "std"):
        assert figures[key] == pytest.approx(region[key], rel=1e-5)
    return shown | figures


def test_the_ruler_and_the_box_measure_a_tube(scan, window):
    radius = np.hypot(*(np.indices((100, 100)) - 49.5)) / 2
    tube = np.interp(radius, [16.5, 17.5, 20.5, 21.5], [0.01, 0.05, 0.05, 0])
    write_mha(scan.folder / "tube.mha", np.stack([tube] * 3), spacing=(0.5, 0.5, 0.5))
    with window.viewing("tube.mha", "--slice", "1", "--size", "724,782"):

        def pixel(x_mm, y_mm):
            return 12 + 350 + 14 * x_mm, 48 + 350 + 14 * y_mm

        found = assert_agrees_with_measure(
            scan, window, "tube.mha", (pixel(9, 12), pixel(14.4, 19.2)), (pixel(-4.9, -4.9), pixel(4.9, 4.9))
        )
        assert [found["length"], found["width"]] == pytest.approx([9, 4], abs=0.1)
        assert (found["count"], found["mean"]) == (400, 0.01)
