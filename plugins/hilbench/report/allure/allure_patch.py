"""What `hilbench report` adds to a stock report: pictures in place, legible tables, and no outside host."""

import base64
import re
from pathlib import Path

from hilbench.report.allure.results import AllureResult
from hilbench.report.html import PICTURE

MARK = b'<meta name="generator" content="hilbench report">'

_POLICY = (
    b'<meta http-equiv="Content-Security-Policy" '
    b"content=\"default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'\">"
)
_ANALYTICS = re.compile(
    rb'<script[^>]*src="https://www\.googletagmanager\.com/[^>]*></script>\s*<script>[^<]*gtag\([^<]*</script>'
)
_STYLE = """
& h4 {margin: 1.3em 0 .4em; font-size: 1.2em; font-weight: 700}
& p {margin: .4em 0}
& table[summary=hilbench] {display: block; overflow-x: auto; border-collapse: collapse; font-size: .93em}
& th, & td {padding: 3px 6px; border: 0; border-bottom: 1px solid #8884; text-align: left}
& b, & th, & td[abbr] {font-weight: 700}
& td[abbr=pass] {color: #2e9d42} & td[abbr=fail] {color: #e03535} & td[abbr=invalid] {color: #d98200}
& td[abbr=waived] {color: #9a5bd1}
& pre {padding: 8px; background: #8882; white-space: pre-wrap; overflow-wrap: anywhere; user-select: all}
& table[summary^=hilbench-picture] {display: block; max-width: 800px; background: 0 0 / contain no-repeat}
"""


def label_virtual(result: AllureResult) -> bool:
    """Lists and charts show only a test's name."""
    is_virtual = {"name": "tag", "value": "virtual"} in result.fields.get("labels", ())
    if is_virtual:
        result.fields["name"] = f"{result.fields.get('name')} (virtual)"
    return is_virtual


def inline_pictures(result: AllureResult) -> None:
    """For Allure 3, which shows a description in a frame of its own, with its images and styles."""
    page = result.fields.get("descriptionHtml", "")
    if 'summary="hilbench' not in page:
        return

    def image(match: re.Match[str]) -> str:
        found = _picture(result.path.parent / match[1])
        return (
            f'<img alt="plot" style="{found[1]}; width: 100%; max-width: 700px" src="{found[0]}">'
            if found
            else ""
        )

    style = _STYLE.replace("&", "body")
    result.fields["descriptionHtml"] = f"<div><style>{style}</style>{PICTURE.sub(image, page)}</div>"


def picture_styles(result: AllureResult) -> dict[str, str]:
    """For Allure 2, which strips images from a description, but cannot keep a style sheet out."""
    sources = PICTURE.findall(result.fields.get("descriptionHtml", ""))
    return {
        source: f'table[summary$="{source}"] {{background-image: url({found[0]}) !important; {found[1]}}}'
        for source in sources
        if (found := _picture(result.path.parent / source))
    }


def patch_index(report: Path, pictures: dict[str, str], banner: str) -> None:
    """The policy has the browser refuse any outside host, whatever a later Allure may ask for."""
    style = _STYLE.replace("&", ".description__text") + "\n".join(pictures.values())
    index = report / "index.html"
    page = _ANALYTICS.sub(b"", index.read_bytes())
    # One file starts its application before its data is read, and on a busy host then stays empty.
    if b"window.allureReportDataReady = false" in page:
        page = re.sub(rb'<script\s+(?=src="data:)', b"<script defer ", page)
    elif b"window.reportDataReady = false" in page:
        page = page.replace(b"</head>", b"<script>window.reportDataReady = false</script></head>", 1)
    charset = b'<meta charset="utf-8">'
    page = page.replace(b"<head>", b"<head>" + charset + MARK + _POLICY, 1)
    page = page.replace(b"<body>", f"<body>{banner}".encode(errors="replace"), 1)
    index.write_bytes(page.replace(b"</head>", f"<style>{style}</style></head>".encode(), 1))


def _picture(path: Path) -> tuple[str, str] | None:
    """Its address, and the style that gives it its shape."""
    if not path.is_file():
        return None
    data = path.read_bytes()
    width, height = (int.from_bytes(data[start : start + 4], "big") for start in (16, 20))
    return f"data:image/png;base64,{base64.b64encode(data).decode()}", f"aspect-ratio: {width} / {height}"
