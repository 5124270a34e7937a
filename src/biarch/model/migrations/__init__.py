"""Model files of earlier versions. Nothing outside this folder knows that there are any."""

from biarch.model.migrations.version_1 import from_version_1
from biarch.model.migrations.version_2 import from_version_2

# Each turns the contents of one version, from version 1 on, into those of the next.
MIGRATIONS = (from_version_1, from_version_2)
