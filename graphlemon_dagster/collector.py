"""Keeps Python's garbage collector away from the objects that imports create.

Nearly all of those live until exit. By default the collector would scan them repeatedly, and again
at exit, which takes a third of a small task's time.
"""

import atexit
import gc

# Importing Dagster, SQLAlchemy and the Claude SDK creates about 450,000 objects.
SPARED_OBJECTS = 600_000
OBJECTS_BETWEEN_COLLECTIONS = 50_000


def spare_imports() -> None:
    """Exempts the process's first objects from collection. Call it before the large imports."""
    gc.set_threshold(SPARED_OBJECTS)
    gc.callbacks.append(_freeze_once)
    atexit.register(gc.freeze)


def _freeze_once(*_: object) -> None:
    """Runs just before the first collection, and leaves it nothing to scan."""
    gc.callbacks.remove(_freeze_once)
    gc.freeze()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
