import pytest

from hookledger.commands.file_changes import saved_like
from hookledger.events.system.errors import FileError
from hookledger.events.system.text import decode_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_utf_8_reads_the_same_with_a_mark_and_any_line_ending(encoding, ending):
    assert decode_text(f"“CAFÉ” €5{ending}naïve{ending}".encode(encoding)) == "“CAFÉ” €5\nnaïve\n"


@pytest.mark.parametrize(("encoding", "line"), [("utf-16", 1), ("cp1252", 2)])
def test_another_encoding_is_refused_with_the_name_the_line_and_the_remedy(encoding, line):
    with pytest.raises(FileError, match=rf"notes.txt is in another encoding .* line {line}\); save it as UTF-8"):
        decode_text("plain\nnaïve\n".encode(encoding), "notes.txt")


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_an_edited_file_is_saved_as_it_was(mark, ending):
    original = f"{mark}café{ending}".encode()
    assert saved_like(original, decode_text(original) + "more\n") == original + f"more{ending}".encode()


def test_in_a_file_with_mixed_line_endings_each_line_keeps_its_own():
    original = b"a\r\nb\nc\rd\r\ne\nlast"
    edited = decode_text(original).replace("d\n", "d\nnew\n") + "\nmore"
    assert saved_like(original, edited) == b"a\r\nb\nc\rd\r\nnew\r\ne\nlast\r\nmore"
