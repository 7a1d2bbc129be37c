"""What a finding shows of an error page and of a long log."""

from paylab.play.excerpts import gist_of, last_lines


def test_an_error_page_is_shown_as_its_text():
    page = b"<!DOCTYPE html><html><head><title>TypeError at /pay</title><style>a {}</style></head><p>no\n luck</p>"
    assert gist_of(page) == "TypeError at /pay no luck"
    assert gist_of(b'{"error": "<b> is no tag"}') == '{"error": "<b> is no tag"}'


def test_a_traceback_that_is_cut_keeps_its_heading_and_its_error():
    frames = "".join(f'  File "app.py", line {number}\n    call_{number}()\n' for number in range(40))
    shown = last_lines(
        f"started\nTraceback (most recent call last):\n{frames}\x1b[31mTypeError: no\x1b[0m"
    ).splitlines()
    assert (shown[:2], shown[-1]) == (["Traceback (most recent call last):", "..."], "TypeError: no")
    assert last_lines("one\ntwo") == "one\ntwo"
