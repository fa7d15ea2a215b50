"""What staff can do, for the staff screens and the command line. Every edit is logged with its author."""
