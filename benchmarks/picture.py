"""Draws docs/images/speed.svg from the table of training steps in docs/performance.md."""

import re
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
WIDTH, LEFT, TOP, ROW, LONGEST = 400, 96, 52, 25, 250


def ratios() -> list[tuple[str, float]]:
    section = (DOCS / "performance.md").read_text().split("## Training steps")[1].split("###")[0]
    rows = re.findall(r"^\| `(\w+)` \|.*?\| ([\d.]+)x \|", section, re.MULTILINE)
    return sorted(((name, float(ratio)) for name, ratio in rows), key=lambda row: -row[1])


def picture(rows: list[tuple[str, float]]) -> str:
    unit = LONGEST / rows[0][1]
    bottom = TOP + ROW * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 28}" font-family="sans-serif"'
        ' font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="12" y="20" font-weight="bold">Times as fast as libtorch or PyTorch</text>',
        '<text x="12" y="38" fill="#666">whichever is faster; two cores of an AMD EPYC</text>',
    ]
    for i, (name, ratio) in enumerate(rows):
        y = TOP + ROW * i
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 15}" text-anchor="end">{name}</text>',
            f'<rect x="{LEFT}" y="{y + 2}" width="{ratio * unit:.1f}" height="18" fill="#3b75af"/>',
            f'<text x="{LEFT + ratio * unit + 6:.1f}" y="{y + 15}">{ratio:.1f}x</text>',
        ]
    parts += [
        f'<path d="M{LEFT + unit:.1f} {TOP}V{bottom + 4}" stroke="#222" stroke-dasharray="3 2"/>',
        f'<text x="{LEFT + unit:.1f}" y="{bottom + 18}" text-anchor="middle" fill="#666">equal speed</text>',
    ]
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    (DOCS / "images" / "speed.svg").write_text(picture(ratios()))
