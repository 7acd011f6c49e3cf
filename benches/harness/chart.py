"""Draws the results of a race as an SVG file."""

from pathlib import Path

from harness.race import TRANSPORTS, Result


def draw(results: dict[str, Result], path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.family": "sans-serif"})
    names = sorted(results, key=lambda name: -results[name].seconds)
    labels = [f"fastcrawl, {name}" if name in TRANSPORTS else name for name in names]
    colours = ["#c2410c" if name in TRANSPORTS else "#94a3b8" for name in names]
    figure, axes = plt.subplots(1, 3, figsize=(10, 2.6), sharey=True, layout="constrained")
    panels = (
        ("seconds", "Seconds (less is better)", "{:,.1f}"),
        ("steady", "Steady pages/s (more is better)", "{:,.0f}"),
        ("megabytes", "Memory in MB (less is better)", "{:,.0f}"),
    )
    for axis, (field, title, form) in zip(axes, panels, strict=True):
        bars = axis.barh(labels, [getattr(results[name], field) for name in names], color=colours)
        axis.bar_label(bars, fmt=form, padding=3)
        axis.set(xticks=[], xmargin=0.2)
        axis.set_title(title, loc="left", fontsize=10)
        axis.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})
