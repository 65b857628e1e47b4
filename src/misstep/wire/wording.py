"""Numbers in sentences."""


def counted(count: float, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def share(count: float, total: float) -> str:
    value = count / total
    return "under 0.1%" if 0 < value < 0.001 else f"{value * 100:.1f}".removesuffix(".0") + "%"
