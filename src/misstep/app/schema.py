"""Every table. One is declared once its feature is imported, so whatever acts on all of them takes them from here."""

import misstep.accounts.sign_ins
import misstep.pipeline  # noqa: F401
from misstep.infra.store.columns import metadata

__all__ = ["metadata"]
