"""The viewer in a real window, under Xvfb, with real key and mouse events."""

import os
import shutil
import subprocess
import time

import numpy as np
import pytest
from PIL import Image, ImageGrab


def picture(path):
    return np.asarray(Image.open(path).convert("RGB"))


def panels(image):
    return image[26:448]


def test_with_no_display_it_writes_a_picture_and_says_so(scan):
    bare = {key: value for key, value in os.environ.items() if "DISPLAY" not in key}
    assert "no display" in scan.run("view", "truth.mha", "--range", "0,0.04", env=bare).stderr
    assert tuple(picture(scan.folder / "truth.png")[248, 212]) == (127, 127, 127)  # water, at the first panel's centre


@pytest.fixture
def display():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    # Two things would break the test on a busy machine. By default the server resets whenever its last client leaves,
    # and refuses the viewer if that starts just then. And it repeats a key that xdotool is late to release (-r).
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-r", "-nolisten", "tcp", "-screen", "0", "1400x700x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield ":" + server.stdout.readline().strip()
        server.terminate()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def test_keys_and_mouse_in_a_real_window(scan, display):
    scan.volume()
    environment = {**os.environ, "DISPLAY": display}

    def xdotool(*words):
        return subprocess.run(["xdotool", *map(str, words)], env=environment, capture_output=True, text=True).stdout

    def screen():
        left, top = (int(line.split("=")[1]) for line in xdotool("getwindowgeometry", "--shell", window).split()[1:3])
        return np.asarray(ImageGrab.grab(xdisplay=display).convert("RGB"))[top : top + 482, left : left + 1248]

    def shows(at, row=0):
        scan.run("view", "volume.mha", "truth.mha", "--at", at, "--range", "0,0.05", "--png", "expected.png")
        expected = panels(picture(scan.folder / "expected.png")[482 * row :])
        return eventually(lambda: np.array_equal(panels(screen()), expected))

    def changes(*words):
        before = panels(screen())
        xdotool(*words)
        return eventually(lambda: not np.array_equal(panels(screen()), before))

    command = [scan.program, "view", "volume.mha", "truth.mha", "--range", "0,0.05"]
    with subprocess.Popen(command, cwd=scan.folder, env=environment) as viewer:
        try:
            window = eventually(lambda: xdotool("search", "--onlyvisible", "--name", "^tomonest$").split())[0]
            assert shows("32,32,32")
            xdotool("windowfocus", window, "mousemove", "--window", window, 12 + 272, 48 + 234, "click", 1)
            assert shows("43,37,32")
            xdotool("click", "--repeat", 3, 4)
            assert shows("43,37,35")
            xdotool("key", "Prior", "Down")
            assert shows("43,37,44")
            xdotool("key", "2")
            assert shows("43,37,44", row=1)
            assert changes("key", "d")
            for keys in ("1", "plus", "bracketleft", "period", "h"):
                assert changes("key", keys)
            assert changes("mousedown", 3, "mousemove_relative", 60, 20, "mouseup", 3)
            xdotool("key", "s")
            eventually((scan.folder / "volume.png").exists)
            assert eventually(lambda: np.array_equal(panels(screen()), panels(picture(scan.folder / "volume.png"))))
            xdotool("key", "q")
            assert viewer.wait(60) == 0
        finally:
            viewer.kill()
