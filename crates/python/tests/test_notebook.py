"""Showing results, and working beside a running job."""

import signal
import threading
from html.parser import HTMLParser
from pathlib import Path

import levelset
import numpy as np
import pytest
from matplotlib import pyplot as plt


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


@pytest.fixture(scope="module")
def results(blobs, roll, boxes, ring):
    certified = levelset.certify(blobs[0], n_clusters=3)
    return [
        certified,
        levelset.verify(certified, blobs[0]),
        levelset.certify(blobs[0], n_clusters=3, population=True, radius=9),
        levelset.mixture(blobs[0], 3, tv=0.01),
        levelset.flow(*ring),
        levelset.flow(ring[0]),
        levelset.explain(ring[0]),
        levelset.audit(boxes[1]),
        levelset.Disentangler(boxes[1]).fit(boxes[0]).result_,
        levelset.DiffusionMap().fit(roll[0]).result_,
        levelset.distortion(roll[0], roll[0][:, :2]),
    ]


def test_every_result_prints_plots_and_is_a_frame(results):
    for result in results:
        assert "--" not in str(result) and "<memory>" not in str(result)
        assert len(result.to_frame()) > 0
        ax = result.plot()
        ax.figure.canvas.draw()
        assert ax.has_data() and ax.get_xlabel(), result.format
        plt.close(ax.figure)


def test_a_notebook_shows_the_report_in_a_frame_of_its_own(blobs, tmp_path):
    labels = np.array(['"></iframe><script>', "b", "c"])[blobs[1]]
    result = levelset.certify(blobs[0], labels)
    result.save(tmp_path)
    (_, (tag, attributes)) = Tags(result._repr_html_()).found
    assert (tag, attributes["srcdoc"]) == (
        "iframe",
        (tmp_path / "report.html").read_text(),
    )
    bare = levelset.certify(blobs[0], labels, report=False)
    assert Tags(bare._repr_html_()).found == [("pre", {})]


def test_other_threads_run_progress_shows_and_ctrl_c_stops(roll, monkeypatch):
    working = threading.Event()

    class Terminal:
        def write(self, text):
            if " of " in text:
                working.set()

        def flush(self):
            pass

    def interrupt():
        working.wait()
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("sys.stderr", Terminal())
    threading.Thread(target=interrupt, daemon=True).start()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    estimator = levelset.UMAP(n_epochs=100_000, verbose=True)
    with pytest.raises(KeyboardInterrupt):
        estimator.fit(roll[0])
    signal.signal(signal.SIGINT, previous)
    assert not hasattr(estimator, "result_")


def test_the_manuals_dask_snippet_runs(capsys):
    manual = (Path(__file__).parents[3] / "docs/python.md").read_text()
    snippet = manual.split("## Dask\n\n```python\n")[1].split("```")[0]
    exec(snippet, {})  # noqa: S102
    assert "unique global optimum" in capsys.readouterr().out
