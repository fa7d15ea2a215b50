"""The shopper's screen and its pages."""
