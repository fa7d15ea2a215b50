"""The screens of staff and managers, at the kiosk and on a desk. Every field works by touch alone."""
