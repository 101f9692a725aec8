"""Every benchmark row, a file per family.

Peers import their library inside their function: the files must load where only NumPy exists.
"""

from race.rows import (
    accuracy,
    boosting,
    clustering,
    frames,
    glm,
    linear,
    pca,
    scaling,
    sparse,
    tables,
    trees,
)

FAMILIES = (
    linear,
    glm,
    trees,
    boosting,
    accuracy,
    clustering,
    pca,
    sparse,
    tables,
    frames,
    scaling,
)
ROWS = {row.name: row for family in FAMILIES for row in family.ROWS}
