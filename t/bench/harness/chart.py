"""Draw results as an SVG bar chart: a panel for each case, each with its own scale from zero."""

from html import escape

WIDTH, MARGIN, BAR_LEFT, BAR_ROOM, ROW = 720, 20, 220, 400, 26
OURS, PEER, INK, FAINT = "#0b6bcb", "#a7b0ba", "#1f2328", "#59636e"


def text(x, y, words, style=""):
    return f'<text x="{x:.0f}" y="{y}" {style}>{escape(words)}</text>'


def panel(result, top):
    yield text(MARGIN, top, result.case.title, 'font-weight="bold"')
    longest = max(cost.wall for cost in result.costs.values())
    for row, (name, cost) in enumerate(result.costs.items()):
        y = top + ROW * (row + 1)
        length = max(1, BAR_ROOM * cost.wall / longest)
        colour = PEER if row else OURS
        yield text(BAR_LEFT - 10, y, name, 'text-anchor="end"')
        box = f'x="{BAR_LEFT}" y="{y - 14}" width="{length:.1f}" height="18"'
        yield f'<rect {box} fill="{colour}"/>'
        yield text(BAR_LEFT + length + 8, y, f"{cost.wall:.3g} s")


def draw(results, setting):
    shapes = []
    y = MARGIN + 12
    for result in results:
        shapes.extend(panel(result, y))
        y += ROW * (len(result.costs) + 1) + 16
    footer = f"Wall time; shorter is better. {setting}"
    shapes.append(text(MARGIN, y, footer, f'fill="{FAINT}" font-size="11"'))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + MARGIN}"',
            f'     font-family="sans-serif" font-size="14" fill="{INK}" role="img">',
            "<title>Wall time of Penstock and its peers</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )
