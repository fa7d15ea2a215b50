"""Colours and sizes. Sizes are pixels on a 1280×800 screen, and grow with the window."""

from PySide6.QtWidgets import QWidget

DESIGN_WIDTH, DESIGN_HEIGHT = 1280, 800
FONTS = ["Noto Sans CJK SC", "Noto Sans", "Microsoft YaHei", "PingFang SC", "DejaVu Sans"]

PAPER = "#f3f1ea"
CARD = "#ffffff"
TINT = "#eef3e8"
LINE = "#dcd9cd"
INK = "#1d2a22"
SOFT_INK = "#56635a"
FAINT_INK = "#a5aaa2"
GREEN = "#1f6b43"
DEEP_GREEN = "#143d2a"
PALE_GREEN = "#b9dcc3"
AMBER = "#ffe7b0"
DEEP_AMBER = "#5c3b00"


def zoom_of(window: QWidget) -> float:
    return min(window.width() / DESIGN_WIDTH, window.height() / DESIGN_HEIGHT)


def style_sheet(zoom: float) -> str:
    def px(size: int) -> str:
        return f"{round(size * zoom)}px"

    families = ", ".join(f'"{family}"' for family in FONTS)
    return f"""
    * {{ font-family: {families}; font-size: {px(24)}; }}
    #kiosk {{ background: {PAPER}; }}
    #card {{ background: {CARD}; border-radius: {px(22)}; }}
    #weighing {{ background: {DEEP_GREEN}; border-radius: {px(22)}; }}
    #notice {{ background: {AMBER}; border-radius: {px(16)}; }}
    QPushButton {{
        background: {CARD}; border: 2px solid {LINE}; border-radius: {px(16)};
        min-height: {max(60, round(68 * zoom))}px; min-width: 40px; padding: 0 {px(14)}; outline: none;
    }}
    QPushButton:focus {{ border-color: {GREEN}; }}
    QPushButton:pressed {{ background: {PALE_GREEN}; }}
    QPushButton#hint {{ background: {AMBER}; }}
    QPushButton#key {{ font-size: {px(40)}; }}
    QPushButton:checked, QPushButton#hint:checked, QPushButton#main {{
        background: {GREEN}; border-color: {GREEN};
    }}
    QPushButton:disabled, QPushButton#main:disabled {{ background: {PAPER}; border-color: {LINE}; }}
    """
