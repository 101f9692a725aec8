"""Figures of a given size, of chosen components, and as PNG."""

import io

import numpy as np
import pytest
import tuidao
from matplotlib.image import imread
from sklearn.datasets import load_iris
from tuidao import plot


def test_a_png_has_the_size_the_marks_and_the_text(tmp_path):
    figure = plot.chart(lines={"rising": ([0, 1], [0, 1])}).set(size=(600, 400))
    assert 'width="600" height="400"' in figure.to_svg()
    pixels = imread(io.BytesIO(figure.to_png(1)))
    assert pixels.shape == (400, 600, 4) and pixels[..., 3].min() == 1
    rows, columns = np.nonzero(np.abs(pixels[60:, :, :3] * 255 - [0, 0x72, 0xB2]).max(axis=2) < 9)
    assert np.ptp(columns) > 450 and np.corrcoef(rows, columns)[0, 1] < -0.999

    def ink_of_title(title):
        return (imread(io.BytesIO(figure.set(title=title).to_png(1)))[:36, :, 0] < 0.5).sum()

    assert ink_of_title("A much longer <title>") > 3 * ink_of_title("A") > 0
    figure.save(tmp_path / "a.PNG")
    assert imread(tmp_path / "a.PNG", "png").shape == (800, 1200, 4)


def test_bad_sizes_scales_and_names_are_errors(tmp_path):
    figure = plot.bars(["a"], [1])
    for size in [(6.4, 4.8), (6, 4), (-100, 100), (100,), (10**6, 100)]:
        with pytest.raises(ValueError, match="size"):
            figure.set(size=size)
    for scale in [0, np.nan, 1e6]:
        with pytest.raises(ValueError, match="scale"):
            figure.to_png(scale)
    with pytest.raises(ValueError, match="SVG or PNG"):
        figure.save(tmp_path / "a.pdf")


def test_chosen_components_are_drawn_with_their_loadings():
    X, y = load_iris(return_X_y=True)
    pca = tuidao.PCA().fit(X)
    svg = plot.pca_scores(pca, X, y, components=(2, 0)).to_svg()
    assert svg.index("PC1 (92") < svg.index("PC3 (1.7")  # The label on the left comes first.

    class Reordered(tuidao.PCA):
        def transform(self, X):
            return pca.transform(X)[:, [2, 0]]

    reordered = Reordered().fit(X)
    vars(reordered)["components_"] = pca.components_[[2, 0]]
    labels = {"x_label": "x", "y_label": "y"}
    chosen = plot.pca_scores(pca, X, y, components=(2, 0)).set(**labels)
    assert chosen.to_svg() == plot.pca_scores(reordered, X, y).set(**labels).to_svg()
    with pytest.raises(ValueError, match="components"):
        plot.pca_scores(pca, X, components=(0, 4))
