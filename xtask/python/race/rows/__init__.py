"""Every benchmark row, a file per family.

Peers import their library inside their function: the files must load where only NumPy exists.
"""

from race.rows import boosting, clustering, linear, pca, trees

ROWS = {row.name: row for f in (linear, trees, boosting, clustering, pca) for row in f.ROWS}
