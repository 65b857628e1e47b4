"""Looking at this machine: the data folder, its disk, and fonts."""

import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from misstep.app.doctor.finding import Finding, fine, problem, warning
from misstep.infra.store.engines import DATABASE_FILE

MEGABYTE = 2**20
TOO_LITTLE = 200 * MEGABYTE  # the largest request, and the log that it is written through
LITTLE = 1024 * MEGABYTE

# Parts of the names of the usual families on Linux, macOS and Windows.
_FONTS = {
    "Chinese, Japanese and Korean": ("CJK", "Source Han", "WenQuanYi", "PingFang", "Hiragino", "YaHei"),
    "Arabic": ("Arabic", "DejaVu Sans", "Geeza", "Segoe UI"),
    "Hebrew": ("Hebrew", "DejaVu Sans", "Liberation Sans", "Segoe UI"),
    "Thai": ("Thai", "Thonburi", "Leelawadee"),
    "Devanagari": ("Devanagari", "Nirmala"),
    "emoji": ("Emoji",),
}


def look_at_folder(home: Path) -> Iterator[Finding]:
    nearest = next(path for path in (home, *home.absolute().parents) if os.path.exists(path))  # noqa: PTH110
    if not nearest.is_dir():
        yield problem("data folder", f"{nearest} is not a folder.", "Set MISSTEP_HOME to another folder.")
        return
    if closed := [path for path in (nearest, *home.glob("*.db*")) if not os.access(path, os.R_OK | os.W_OK)]:
        advice = "Run Misstep as the user who owns it, or set MISSTEP_HOME to another folder."
        yield problem("data folder", f"This user cannot write to {closed[0]}.", advice)
        return
    yield fine("data folder", str(home) if home == nearest else f"{home} will be made at the first start.")
    if home == nearest and os.name == "posix":
        yield _permissions(home)
    file = home / DATABASE_FILE
    yield disk_finding(free=shutil.disk_usage(nearest).free, database=file.stat().st_size if file.exists() else 0)


def _permissions(home: Path) -> Finding:
    if home.stat().st_mode & 0o077:
        detail = "Other users can look into the data folder, which holds runs and secrets."
        return warning("permissions", detail, f"Run: chmod 700 {shlex.quote(str(home))}")
    return fine("permissions", "Only its owner can open the data folder.")


def disk_finding(*, free: int, database: int) -> Finding:
    detail = f"{free // MEGABYTE:,} MB are free" + (
        f"; the database takes {-(-database // MEGABYTE):,} MB." if database else "."
    )
    advice = "Free some space: delete old copies in the data folder's backups/, or shorten retention in Settings."
    if free < TOO_LITTLE:
        return problem("disk", f"{detail} Runs will soon be refused.", advice)
    if free < LITTLE + database:
        return warning("disk", f"{detail} That leaves little room, and an upgrade makes a copy.", advice)
    return fine("disk", detail)


def look_at_fonts() -> Finding:
    import typst

    return font_finding(typst.Fonts(include_embedded_fonts=False).families())


def font_finding(families: list[str]) -> Finding:
    installed = "\n".join(family for family in families if "Mono" not in family)
    if missing := [script for script, names in _FONTS.items() if not any(name in installed for name in names)]:
        advice = (
            "If runs hold such text, on Debian: apt-get install fonts-noto-core fonts-noto-cjk fonts-noto-color-emoji"
        )
        return warning("fonts", f"PDFs may show empty boxes for: {'; '.join(missing)}.", advice)
    return fine("fonts", "PDFs have fonts for the common scripts and for emoji.")
