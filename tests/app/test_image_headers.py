"""MetaImage and NRRD headers as people write them are read rightly, or refused with the cause."""

import gzip

import numpy as np
import pytest

PIXELS = np.arange(24) * 300 + 1
LITTLE, BIG = PIXELS.astype("<u2").tobytes(), PIXELS.astype(">u2").tobytes()


def metaimage(lines, pixels=LITTLE, dimensions=3, end="\n"):
    head = [f"NDims = {dimensions}", "DimSize = 4 3 2", *lines, "ElementType = MET_USHORT", "ElementDataFile = LOCAL"]
    return "a.mha", (end.join(head) + end).encode() + pixels


def nrrd(lines, pixels):
    head = ["NRRD0004", "type: uint16", "dimension: 3", "sizes: 4 3 2", *lines]
    return "a.nrrd", ("\n".join(head) + "\n\n").encode() + pixels


READ = {
    "windows_line_ends": metaimage([], end="\r\n"),
    "byte_order_as_a_digit": metaimage(["ElementByteOrderMSB = 1"], BIG),
    "both_byte_orders": metaimage(["ElementByteOrderMSB = True", "BinaryDataByteOrderMSB = true"], BIG),
    "pixels_at_the_end": metaimage(["HeaderSize = -1"], b"padding" + LITTLE),
    "longest_comment": metaimage(["Comment = " + "x" * 254]),
    "long_value_of_its_own": metaimage(["History = " + "x" * 2000]),
    "remark": metaimage(["# by hand", "ObjectType = Image"]),
    "line_skip": nrrd(["endian: big", "encoding: raw", "line skip: 1"], b"a line\n" + BIG),
    "inflated_byte_skip": nrrd(["endian: little", "encoding: gzip", "byte skip: 3"], gzip.compress(b"abc" + LITTLE)),
}
REFUSED = {
    "noise": (("a.mha", np.random.default_rng(1).bytes(1 << 20)), "not a MetaImage"),
    "cut_short": (("a.mha", b"NDims = 3\nDimSize = 4 3"), "cut short"),
    "many_lines": (metaimage(["a = b"] * 100_000), "4096 lines"),
    "long_key": (metaimage(["k" * 255 + " = 1"]), "line 3"),
    "long_comment": (metaimage(["Comment = " + "x" * 255]), "line 3"),
    "negative_dimensions": (metaimage([], dimensions=-1), "NDims"),
    "many_dimensions": (metaimage([], dimensions=5000), "NDims"),
    "small_letters": (metaimage(["elementbyteordermsb = true"], BIG), "ElementByteOrderMSB"),
    "key_after_a_remark": (metaimage(["# by hand", "ElementByteOrderMSB = True"], BIG), "ElementByteOrderMSB"),
    "two_byte_orders": (metaimage(["ElementByteOrderMSB = True", "BinaryDataByteOrderMSB = False"]), "disagree"),
    "pixels_as_text": (nrrd(["encoding: ascii"], b"1 " * 24), "raw and gzip"),
}


@pytest.mark.parametrize("case", READ)
def test_read(scan, case):
    name, data = READ[case]
    (scan.folder / name).write_bytes(data)
    about = scan.json("info", name)
    assert (about["minimum"], about["maximum"], about["mean"]) == (PIXELS.min(), PIXELS.max(), PIXELS.mean())


@pytest.mark.parametrize("case", REFUSED)
def test_refused(scan, case):
    (name, data), cause = REFUSED[case]
    (scan.folder / name).write_bytes(data)
    scan.refuses(name, cause, words=("info", name))
