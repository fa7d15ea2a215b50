"""The application: selling, staff screens, storage and the command line.

Each part imports only those that stand above it in docs/architecture.md. Start at `app`, which wires them together,
or at `cli`, which has the commands.
"""
