"""Writes the revision that takes the schema to the models: `python scripts/new_migration.py 0002 "Add facts"`."""

import sys
import tempfile
from pathlib import Path

from alembic import command

import migrations
from core.settings import Settings
from service.wiring import open_database

with tempfile.TemporaryDirectory() as folder:
    database = open_database(Settings(data=Path(folder), database_url=None))
    with database.writer.begin() as connection:
        command.revision(migrations.config_for(connection), sys.argv[2], autogenerate=True, rev_id=sys.argv[1])
