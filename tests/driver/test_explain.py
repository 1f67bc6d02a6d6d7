"""`loopwright explain`, as text and as a page."""

import json
import re
from html.parser import HTMLParser

from in_process import request_for
from programs import loopwright

from loopwright.driver.explaining.entries import Explanation

WAVE = """subroutine wave(n, a, total)
  integer :: n, i, j
  real(8) :: a(0:n, 0:n), total
  !$loop tile sizes(4, 16)
  !$loop skew
  do j = 1, n
    do i = 1, n
      a(i, j) = a(i-1, j) + a(i, j-1)  ! </pre><script>&amp; é
    end do
  end do
  print *, n
  do i = 1, n
    total = total + a(i, 1)
  end do
end
"""
STEPS = """wave.f90:6:3: decision: transformed as its directives ask
  as written
      for j = 1 to n
        for i = 1 to n
          STATEMENT
  after loop skew
      for j = 1 to n
        for i over j + i - 1
          STATEMENT
  after loop tile sizes(4,16)
      for j_tile over (j - 1) / 4
        for i_skewed_tile over (j + i - 1) / 16
          for j, 4 of them
            for i over j + i - 1, 16 of them
              STATEMENT
"""
STATEMENT = "a(i, j) = a(i-1, j) + a(i, j-1) ! </pre><script>&amp; é"


def test_each_step_and_each_reason(tmp_path):
    (tmp_path / "wave.f90").write_text(WAVE)
    output = loopwright("explain", "wave.f90", folder=tmp_path).stdout
    assert output.startswith(STEPS.replace("STATEMENT", STATEMENT))
    for what in ("i is not threaded", "not vectorised"):
        assert f"  {what}: the sum in `total` would be reordered" in output
    brief = loopwright("explain", "wave.f90", "--brief", "--json-diagnostics", folder=tmp_path).stdout
    first = json.loads(brief.splitlines()[0])
    assert (first["line"], first["severity"]) == (6, "decision")
    assert first["text"].startswith("transformed as its directives ask:\n    loop skew\n    loop tile sizes(4,16)")


def test_the_picture_has_the_dependences_and_the_tiles(tmp_path):
    (tmp_path / "wave.f90").write_text(WAVE)
    request = request_for("explain", tmp_path / "wave.f90")
    picture = Explanation(request, has_pictures=True).entries[0].story.picture
    close, wide = picture.plots
    assert picture.axes == ["j", "i"]
    assert {(end[0] - start[0], end[1] - start[1]) for start, end in close.arrows} == {(0, 1), (1, 0)}
    assert wide.strides == [1, 1]
    for j, i in ((j, i) for j in range(1, 40) for i in range(1, 40)):
        starts_a_tile = (j + i) % 16 == 0
        assert (wide.groups[j - 1][i - 1] != wide.groups[j - 1][i]) == starts_a_tile


def test_the_page_stands_alone_and_keeps_source_as_text(tmp_path):
    class Reader(HTMLParser):
        tags, text = set(), ""

        def handle_starttag(self, tag, attributes):
            self.tags.add(tag)
            assert all(value.startswith("#") for name, value in attributes if name in ("href", "src"))

        def handle_data(self, data):
            self.text += data

    (tmp_path / "<b> wave.f90").write_text(WAVE)
    loopwright("explain", "--html", "<b> wave.f90", folder=tmp_path)
    page, reader = (tmp_path / "<b> wave.html").read_text(), Reader()
    reader.feed(page)
    assert {"svg", "circle", "path", "rect"} <= reader.tags and reader.tags.isdisjoint({"script", "b", "link"})
    assert all(line in reader.text for line in [*WAVE.splitlines(), "<b> wave.f90:6"])
    assert not re.search(r"url\(|@import", page)
    refused = loopwright("explain", "<b> wave.f90", "-o", "<b> wave.f90", folder=tmp_path, check=False)
    assert "would overwrite the input" in refused.stderr
