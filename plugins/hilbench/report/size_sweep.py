"""Latency against message size: one curve for each variant that was measured at several sizes."""

from collections.abc import Sequence

from hilbench.report import plots
from hilbench.report.comparison import ComparedRecord, boards_of
from hilbench.report.rows import number


class SizeSweep:
    """False unless some variant has more than one size."""

    def __init__(self, entries: Sequence[ComparedRecord]) -> None:
        self._boards = boards_of(entries)
        self._sizes: dict[float, str] = {}
        self._curves: dict[str, dict[float, float]] = {}
        for entry in entries:
            mean = entry.middle("latency.mean")
            if entry.size is not None and mean is not None:
                self._sizes[size := entry.size.to("B")] = str(entry.size)
                name = entry.label.replace(str(entry.size), "").replace(": , ", ": ").strip(" ,:-")
                self._curves.setdefault(name or "latency", {})[size] = mean

    def __bool__(self) -> bool:
        return any(len(curve) > 1 for curve in self._curves.values())

    def table(self) -> tuple[list[str], list[list[str]]]:
        rows = [
            [self._sizes[size], *(number(c[size]) if size in c else "-" for c in self._curves.values())]
            for size in sorted(self._sizes)
        ]
        return ["latency.mean, us", *self._curves], rows

    def plot(self) -> bytes:
        from matplotlib.ticker import LogLocator

        figure = plots.new_figure(8, 4.4, layout="constrained")
        axes = figure.subplots()
        lines = [axes.loglog(*zip(*sorted(c.items()), strict=True), "-o")[0] for c in self._curves.values()]
        axes.set_xticks(list(self._sizes), list(self._sizes.values()), fontsize=9)
        axes.minorticks_off()
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter(lambda value, _: number(value))
        axes.set(xlabel="message size", ylabel="mean latency, us")
        axes.set_title(f"Latency against size on {self._boards}", parse_math=False)
        axes.grid(alpha=0.25)
        names = list(map(plots.plain, self._curves))
        figure.legend(lines, names, loc="outside lower center", ncols=2, fontsize=9, frameon=False)
        return plots.png(figure)
