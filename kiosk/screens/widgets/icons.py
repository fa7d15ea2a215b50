from kiosk.screens.widgets.images import draw_icon as draw_icon
