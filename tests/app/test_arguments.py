import pytest


@pytest.mark.parametrize(
    ("words", "phrases"),
    [
        ("simulate --size 1", ["--size", "32767"]),
        ("simulate --size 16.5", ["--size", "16.5"]),
        ("simulate --size 0x10", ["--size", "not a number"]),
        ("simulate --photons nan", ["--photons", "not a number"]),
        ("simulate --photons -1", ["--photons", "range"]),
        ("simulate --source-distance 0.7", ["--source-distance", "0.75"]),
        ("diff truth.mha truth.mha --tolerance -1", ["--tolerance", "range"]),
        ("view truth.mha --png a.png --at 1,2", ["--at", "3"]),
        ("view truth.mha --png a.png --at 1,2,3,4", ["--at", "3"]),
        ("view truth.mha --png a.png --at 1,x,3", ["--at", "'x' is not a number"]),
        ("view truth.mha --png a.png --at 1,2,64", ["--at 1,2,64", "outside"]),
        ("view truth.mha --png a.png --range 0,inf", ["--range", "not a number"]),
        ("view truth.mha --png a.png --range 1,0", ["--range", "lower value first"]),
    ],
)
def test_a_number_out_of_range_or_a_list_of_the_wrong_length(scan, words, phrases):
    scan.refuses(*phrases, words=words.split())


def test_numbers_are_decimal_and_a_list_leaves_the_next_word_alone(scan):
    scan.run("simulate", "-o", "small", "--size", "010")
    assert scan.json("info", "small/truth.mha")["size"] == [10, 10, 10]
    assert scan.json("view", "--at", "1, 2,010", "truth.mha", "--png", "a.png")["at"] == [1, 2, 10]
