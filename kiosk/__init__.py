"""The application. app.py wires the parts."""
